"""Distributions. Their draws differ from Paddle's, so only the shapes of those are compared."""


def draws(distribution):
    samples = [distribution.sample(), distribution.sample([1]), distribution.sample([4, 5])]
    return [(list(y.shape), y.numpy().dtype.name, y.stop_gradient) for y in samples]


def normal(*shape, dtype="float64"):
    def case(p, x):
        a, b = (
            p.distribution.Normal(x(*shape, dtype=dtype), x(*shape, positive=True, dtype=dtype))
            for _ in range(2)
        )
        value = x(2, *shape, dtype=dtype)
        densities = a.log_prob(value), a.prob(value), a.probs(value)
        divergences = a.kl_divergence(b), p.distribution.kl_divergence(b, a)
        return a.mean, a.variance, a.entropy(), densities, divergences, draws(a), a.batch_shape

    return case


def normal_broadcast(p, x):
    a = p.distribution.Normal(x(2, 3), x(3, positive=True))
    return a.log_prob(x(3)), a.entropy(), a.kl_divergence(p.distribution.Normal(x(1), x(1) ** 2))


def uniform(p, x):
    a = p.distribution.Uniform(x.leaf([0.0, -1.0]), x.leaf([2.0, 0.5]))
    inside, edges = p.to_tensor([[0.25, 0.25]]), p.to_tensor([[0.0, 0.5], [3.0, -2.0]])
    outside = a.log_prob(edges).detach(), a.probs(edges).detach()
    return a.log_prob(inside), a.probs(inside), outside, a.entropy(), draws(a)


def categorical(shape, ids, dtype="float64"):
    def case(p, x):
        a, b = (p.distribution.Categorical(x(*shape, positive=True, dtype=dtype)) for _ in range(2))
        value = p.to_tensor(ids)
        chances = a.probs(value), a.prob(value), a.log_prob(value)
        return chances, a.entropy(), a.kl_divergence(b), draws(a)

    return case


def signed_logits(p, x):
    a = p.distribution.Categorical(x(2, 3))
    return a.entropy(), p.distribution.kl_divergence(a, p.distribution.Categorical(x(3)))


def multinomial(total_count, shape, counts, dtype="float64"):
    def case(p, x):
        a = p.distribution.Multinomial(total_count, x(*shape, positive=True, dtype=dtype))
        value = p.to_tensor(counts, dtype, stop_gradient=False)  # or Paddle's backward crashes
        moments, shapes = (a.probs, a.mean, a.variance), (a.batch_shape, a.event_shape)
        return moments, a.log_prob(value), a.prob(value), a.entropy(), draws(a), shapes

    return case


CASES = {
    "Normal": normal(3),
    "Normal of one": normal(),
    "Normal float32": normal(2, 2, dtype="float32"),
    "Normal broadcast": normal_broadcast,
    "Uniform": uniform,
    "Categorical": categorical([4], [2, 0, 2]),
    "Categorical one id": categorical([4], 1),
    "Categorical table of ids": categorical([4], [[0, 1], [3, 3]], "float32"),
    "Categorical batch, shared ids": categorical([2, 3], [2, 0]),
    "Categorical batch, own ids": categorical([2, 3], [[2], [0]]),
    "Categorical batch, one row of ids": categorical([2, 3], [[2, 0]]),
    "Categorical two batch axes": categorical([2, 2, 3], [1, 0, 1]),
    "Categorical signed logits": signed_logits,
    "Multinomial": multinomial(5, [3], [[1, 4, 0], [2, 2, 1]]),
    "Multinomial batch": multinomial(40, [2, 3], [10, 25, 5]),
    "Multinomial float32": multinomial(3, [2], [1, 2], "float32"),
    "Multinomial other total": multinomial(3, [2], [4, 2]),
}
