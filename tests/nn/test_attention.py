"""What the cases recorded from Paddle do not show: randomness, edges, errors and static graphs."""

import copy
import pickle

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.nn.functional import scaled_dot_product_attention as attention

INF = float("inf")


def weights(queries, keys, *args, **options):
    """With equal scores and one-hot values, the output is the matrix of weights."""
    q, k = mg.zeros([1, queries, 1, 2]), mg.zeros([1, keys, 1, 2])
    return attention(q, k, mg.eye(keys).reshape([1, keys, 1, keys]), *args, **options)[0, :, 0]


def trainable(*shape, dtype="float64"):
    return mg.to_tensor(mg.randn(shape, dtype), stop_gradient=False)


def close(a, b):
    np.testing.assert_allclose(a.numpy(), b.numpy(), rtol=1e-4, atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mask", [[[True, False], [False, False]], [[0, -INF], [-INF, -INF]]])
def test_a_query_that_sees_nothing_gives_zeros_and_no_gradient(mask, device):
    q, k, v = (trainable(1, 2, 1, 3) for _ in range(3))
    y = attention(q, k, v, mask)
    y.sum().backward()
    assert y[0, :, 0].tolist() == [v[0, 0, 0].tolist(), [0, 0, 0]]
    assert q.grad.abs().sum().item() == k.grad.abs().sum().item() == 0
    assert v.grad[0, :, 0].tolist() == [[1, 1, 1], [0, 0, 0]]


def test_a_mask_and_is_causal_both_count(device):
    got = weights(3, 3, [False, True, True], is_causal=True)
    assert got.tolist() == [[0, 0, 0], [0, 1, 0], [0, 0.5, 0.5]]


def test_the_layer_spreads_a_row_of_false_evenly_as_paddle_does():
    layer = nn.MultiHeadAttention(4, 1, need_weights=True)
    _, got = layer(mg.randn([1, 2, 4]), attn_mask=[[True, False], [False, False]])
    assert got[0, 0].tolist() == [[1, 0], [0.5, 0.5]]


def test_dropout_falls_on_the_weights(device):
    got = weights(200, 4, dropout_p=0.75).numpy()
    assert set(got.ravel()) == {0, 1} and got.mean() == pytest.approx(0.25, abs=0.05)
    layer, x = nn.MultiHeadAttention(4, 2, 0.5, need_weights=True), mg.randn([2, 6, 4])
    assert (layer(x)[1] == 0).any()
    close(layer.eval()(x)[1].sum(-1), mg.ones([2, 2, 6]))


def test_each_dropout_of_a_transformer_layer_has_its_own_setting():
    layer = nn.TransformerDecoderLayer(4, 2, 3, 0.1, attn_dropout=0.2, act_dropout=0.3)
    assert (layer.self_attn.dropout, layer.cross_attn.dropout, layer.dropout.p) == (0.2, 0.2, 0.3)
    assert layer.dropout1.p == layer.dropout2.p == layer.dropout3.p == 0.1
    x = mg.randn([1, 2, 4])
    assert (
        nn.TransformerDecoderLayer(4, 2, 3, 1.0, normalize_before=True)(x, x).tolist() == x.tolist()
    )


@pytest.mark.parametrize("mask", [np.zeros((2, 2)), np.ones((2, 2), bool)])
@pytest.mark.parametrize(("default", "dtype"), [("float64", "float32"), ("float32", "float64")])
def test_the_inputs_decide_the_dtype_and_the_device(default, dtype, mask, accelerator):
    mg.set_default_dtype(default)
    x = mg.randn([1, 2, 2, 2]).to(accelerator, dtype)
    first = nn.TransformerEncoderLayer(4, 2, 3).to(accelerator, dtype)
    stack, src = nn.TransformerEncoder(first, 2), x.flatten(2)
    for y in (attention(x, x, x, mask, 0.5, True), stack(src, mask, stack.gen_cache(src))[0]):
        assert (y.dtype, y.place) == (x.dtype, x.place)


def test_second_derivatives():
    def loss(q, k, v, bias):
        return (
            attention(q, k, v, bias + mg.to_tensor([[-INF], [0.0]]), is_causal=False).square().sum()
        )

    inputs = [trainable(1, 2, 2, 2), trainable(1, 3, 1, 2), trainable(1, 3, 1, 2), trainable(2, 3)]
    assert mg.autograd.gradcheck(lambda *xs: mg.grad(loss(*xs), xs, create_graph=True), inputs)


@pytest.mark.parametrize("static", [False, True])
def test_decoding_with_a_cache_equals_one_causal_pass(static, device):
    model = nn.Transformer(4, 2, 1, 2, 3).eval()
    src, tgt = mg.randn([2, 4, 4]), mg.randn([2, 3, 4])
    whole = model(src, tgt, tgt_mask=model.generate_square_subsequent_mask(3))
    decoder = mg.jit.to_static(model.decoder, full_graph=True) if static else model.decoder
    memory = model.encoder(src)
    for _ in range(2):  # the second time, a static graph runs its recordings
        cache = decoder.gen_cache(memory)
        for t in range(3):
            y, cache = decoder(tgt[:, t : t + 1], memory, cache=cache)
            close(y[:, 0], whole[:, t])


def test_a_static_graph_reads_each_mask_afresh_and_follows_the_mode(device):
    model = nn.Transformer(4, 2, 2, 1, 3)

    def run(x, mask):
        y = model(x, x, mask, model.generate_square_subsequent_mask(3)).reshape([1, 3, 2, 2])
        return attention(y, y[:, :, :1], y[:, :, 1:], mask, 0.25, True, model.training)

    static = mg.jit.to_static(run, full_graph=True)
    for seed, mode in enumerate([True, True, False, False, True]):
        model.train(mode)
        x, mask, results = trainable(1, 3, 4, dtype="float32"), mg.rand([3, 3]) > 0.4, []
        for function in (run, static):
            mg.seed(seed)
            y = function(x, mask)
            results.append([y, *mg.grad(y.square().sum(), [x, model.parameters()[0]])])
        for pair in zip(*results, strict=True):
            close(*pair)


def test_each_layer_of_a_stack_has_its_own_weights_and_names():
    class Mine(nn.TransformerEncoderLayer):
        pass

    attr = mg.ParamAttr("shared", nn.initializer.Normal(5.0), learning_rate=0.5)
    first = Mine(4, 2, 3, activation="gelu", weight_attr=attr)
    stack = nn.TransformerEncoder(first, 3)
    assert stack.layers[0] is first and {type(layer) for layer in stack.layers} == {Mine}
    assert len({p.name for p in stack.parameters()}) == 3 * len(first.parameters())
    matrices = [p for p in stack.parameters() if p.ndim == 2]
    assert len({p.sum().item() for p in matrices}) == 18
    assert all(p.mean() > 3 and p.learning_rate == 0.5 for p in matrices)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_model_and_its_cache_can_be_copied(clone):
    model, x = nn.Transformer(4, 2, 1, 2, 3, activation="gelu").eval(), mg.randn([1, 2, 4])
    with mg.no_grad():
        cache = model.decoder.gen_cache(x)
    close(clone(model).decoder(x, x, cache=clone(cache))[0], model.decoder(x, x))


def test_an_encoder_learns_to_copy_the_first_token():
    ids = mg.randint(4, shape=[64, 3])
    table, head = nn.Embedding(12, 8), nn.Linear(8, 4)
    net = nn.Sequential(
        table, nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 8, 0.0), 1), head
    )
    optimizer = mg.optimizer.SGD(0.3, net.parameters())
    for _ in range(100):
        logits = net(ids + mg.to_tensor([0, 4, 8]))[:, -1]
        nn.functional.cross_entropy(logits, ids[:, 0]).backward()
        optimizer.step()
        optimizer.clear_grad()
    assert logits.argmax(-1).tolist() == ids[:, 0].tolist()


def ones(*shape):
    return mg.ones(shape)


def layer():
    return nn.MultiHeadAttention(4, 2)


def encoder():
    return nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 3), 2)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: attention(ones(2, 3), ones(2, 3), ones(2, 3)), r"\[B, L, H, D\]"),
        (lambda: attention(ones(1, 2, 3, 4), *[ones(1, 2, 5, 4)] * 2), "before the heads"),
        (lambda: weights(2, 3, [[1, 0, 1]]), "attn_mask == 1"),
        (lambda: weights(2, 3, ones(3, 2), is_causal=True), "does not broadcast"),
        (lambda: weights(2, 3, dropout_p=2), "dropout_p must be from 0 to 1"),
        (lambda: nn.MultiHeadAttention(5, 2), "2 heads cannot share 5"),
        (lambda: nn.MultiHeadAttention(4, 2, kdim=0), "kdim must be a positive"),
        (lambda: layer()(ones(3, 4)), r"query must have shape \[batch, length, 4\]"),
        (lambda: layer()(ones(1, 2, 4), ones(1, 3, 4)), "3 keys but 2 values"),
        (lambda: layer()(ones(5, 3, 4), attn_mask=ones(5, 3)), "unsqueeze"),
        (lambda: layer()(ones(1, 2, 4), cache=[]), "gen_cache"),
        (lambda: layer().gen_cache(ones(1, 2, 4), type=tuple), "Cache or StaticCache"),
        (lambda: nn.TransformerEncoderLayer(4, 2, 3, activation=nn.GELU()), "'gelu'"),
        (lambda: nn.TransformerDecoderLayer(4, 2, 3, bias_attr=[None] * 2), "a list of 3"),
        (lambda: nn.TransformerDecoderLayer(4, 2, 3)(ones(1, 2, 4), None), "no encoder"),
        (lambda: nn.TransformerEncoder(nn.Linear(1, 1), 2), "LayerList"),
        (lambda: nn.Transformer(4, 2, 0), "num_layers must be a positive"),
        (lambda: encoder()(ones(1, 2, 4), cache=[]), "each of the 2 layers"),
    ],
)
def test_mistakes_get_advice(mistake, advice):
    with pytest.raises((TypeError, ValueError), match=advice):
        mistake()
