"""The rules that led up to Adam. Their arithmetic is in ``minigrad_kernels.formulas``."""

from minigrad.nn.clip import GradientClip
from minigrad.optimizer.builtin import BuiltinOptimizer, Call
from minigrad.optimizer.groups import Parameters, Settings, WeightDecay
from minigrad.optimizer.scheduler import LRScheduler
from minigrad_kernels import formulas


class SGD(BuiltinOptimizer):
    r"""Stochastic gradient descent: step against the gradient. See :chapter:`7`.

    It goes back to `Robbins and Monro (1951) <https://doi.org/10.1214/aoms/1177729586>`__.

    .. math:: p \leftarrow p - \eta g

    Args:
        learning_rate: The rate :math:`\eta`, or a scheduler that gives it.
        parameters (required): The tensors to train, or groups of them as in
            :api:`~minigrad.optimizer.Optimizer`.
        weight_decay: A regularizer, or a number for L2 decay.
        grad_clip: A limit on the gradients.
        name: A label, with no effect on training.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([1.0, 100.0], stop_gradient=False)
        >>> optimizer = mg.optimizer.SGD(learning_rate=0.1, parameters=[w])
        >>> (w * w).sum().backward()
        >>> optimizer.step()
        >>> optimizer.clear_grad()
        >>> w
        Tensor([ 0.8, 80. ], stop_gradient=False)
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        parameters: Parameters | None = None,
        weight_decay: WeightDecay | None = None,
        grad_clip: GradientClip | None = None,
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _rule(self, settings: Settings, lr: float, t: int) -> Call:
        return formulas.sgd, (lr,)


class Momentum(BuiltinOptimizer):
    r"""Gather speed where the gradients agree, and lose it where they do not. See :chapter:`7`.

    The rule is as in `Sutskever et al. (2013) <https://proceedings.mlr.press/v28/sutskever13.html>`__,
    but the rate multiplies the velocity, not the gradient.

    .. math:: v \leftarrow \mu v + g, \qquad p \leftarrow p - \eta v

    Args:
        learning_rate: The rate :math:`\eta`, or a scheduler that gives it.
        momentum: The share :math:`\mu` of the velocity that is kept.
        parameters (required): The tensors to train, or groups of them as in
            :api:`~minigrad.optimizer.Optimizer`.
        use_nesterov: Step along :math:`g + \mu v`, which looks one step ahead and overshoots less,
            at no cost.
        weight_decay: A regularizer, or a number for L2 decay.
        grad_clip: A limit on the gradients.
        name: A label, with no effect on training.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([1.0, 100.0], stop_gradient=False)
        >>> optimizer = mg.optimizer.Momentum(learning_rate=0.1, parameters=[w])
        >>> for _ in range(2):
        ...     w.sum().backward()
        ...     optimizer.step()
        ...     optimizer.clear_grad()
        ...     print(w.detach())
        Tensor([ 0.9, 99.9])
        Tensor([ 0.71, 99.71])
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        momentum: float = 0.9,
        parameters: Parameters | None = None,
        use_nesterov: bool = False,
        weight_decay: WeightDecay | None = None,
        grad_clip: GradientClip | None = None,
        *,
        name: str | None = None,
    ) -> None:
        self._rule_settings = {"momentum": momentum, "use_nesterov": use_nesterov}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _first_state(self, settings: Settings) -> dict[str, float]:
        return {"velocity": 0}

    def _rule(self, settings: Settings, lr: float, t: int) -> Call:
        return formulas.momentum, (lr, settings["momentum"], settings["use_nesterov"])


class Adagrad(BuiltinOptimizer):
    r"""Slow each weight down by all the gradient that it has ever had. See :chapter:`7`.

    It suits rare features, but its steps only shrink. It is from
    `Duchi et al. (2011) <https://jmlr.org/papers/v12/duchi11a.html>`__.

    .. math:: s \leftarrow s + g^2, \qquad p \leftarrow p - \frac{\eta g}{\sqrt{s} + \epsilon}

    Args:
        learning_rate: The rate :math:`\eta`, or a scheduler that gives it.
        epsilon: Keeps the divisor above zero.
        parameters (required): The tensors to train, or groups of them as in
            :api:`~minigrad.optimizer.Optimizer`.
        weight_decay: A regularizer, or a number for L2 decay.
        grad_clip: A limit on the gradients.
        name: A label, with no effect on training.
        initial_accumulator_value: The first value of :math:`s`. A larger one makes the first steps
            gentler.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([1.0, 100.0], stop_gradient=False)
        >>> optimizer = mg.optimizer.Adagrad(learning_rate=0.5, parameters=[w])
        >>> optimizer.minimize((w * w).sum())
        >>> w.numpy().round(3)
        array([ 0.5, 99.5], dtype=float32)
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        epsilon: float = 1e-6,
        parameters: Parameters | None = None,
        weight_decay: WeightDecay | None = None,
        grad_clip: GradientClip | None = None,
        name: str | None = None,
        *,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        self._rule_settings = {
            "epsilon": epsilon,
            "initial_accumulator_value": initial_accumulator_value,
        }
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _first_state(self, settings: Settings) -> dict[str, float]:
        return {"moment": settings["initial_accumulator_value"]}

    def _rule(self, settings: Settings, lr: float, t: int) -> Call:
        return formulas.adagrad, (lr, settings["epsilon"])


class RMSProp(BuiltinOptimizer):
    r"""Divide each gradient by its recent size. See :chapter:`7`.

    It is from Hinton's lectures; the centred form is in
    `Graves (2013) <https://arxiv.org/abs/1308.0850>`__. Unlike PyTorch's, it has :math:`\epsilon`
    under the root and :math:`\eta` inside the velocity.

    .. math::

        \begin{aligned}
        s &\leftarrow \rho s + (1 - \rho) g^2 \\
        v &\leftarrow \mu v + \frac{\eta g}{\sqrt{s - a^2 + \epsilon}} \\
        p &\leftarrow p - v
        \end{aligned}

    Args:
        learning_rate: The rate :math:`\eta`, or a scheduler that gives it.
        rho: How much of the mean square :math:`s` is kept at each step, from 0 to below 1.
        epsilon: Keeps the divisor above zero.
        momentum: The share :math:`\mu` of the velocity that is kept.
        centered: Track the mean gradient :math:`a \leftarrow \rho a + (1-\rho) g` too, and so
            divide by the gradient's spread. Steps grow where the gradient is steady. Otherwise
            :math:`a` stays 0.
        parameters (required): The tensors to train, or groups of them as in
            :api:`~minigrad.optimizer.Optimizer`.
        weight_decay: A regularizer, or a number for L2 decay.
        grad_clip: A limit on the gradients.
        name: A label, with no effect on training.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([1.0, 100.0], stop_gradient=False)
        >>> optimizer = mg.optimizer.RMSProp(learning_rate=0.1, rho=0.75, parameters=[w])
        >>> optimizer.minimize((w * w).sum())
        >>> w.numpy().round(3)
        array([ 0.8, 99.8], dtype=float32)
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Parameters | None = None,
        weight_decay: WeightDecay | None = None,
        grad_clip: GradientClip | None = None,
        name: str | None = None,
    ) -> None:
        self._rule_settings = {
            "rho": rho,
            "epsilon": epsilon,
            "momentum": momentum,
            "centered": centered,
        }
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _first_state(self, settings: Settings) -> dict[str, float]:
        return {"mean_square": 0, "mean_grad": 0, "velocity": 0}

    def _rule(self, settings: Settings, lr: float, t: int) -> Call:
        own = [settings[name] for name in ("rho", "epsilon", "momentum", "centered")]
        return formulas.rmsprop, (lr, *own)


class Adadelta(BuiltinOptimizer):
    r"""Scale each gradient by the size of the recent steps over that of the recent gradients.

    It is from `Zeiler (2012) <https://arxiv.org/abs/1212.5701>`__. The paper has no learning rate,
    which is :math:`\eta = 1` here. The default is Paddle's, and a thousand times slower.

    .. math::

        \begin{aligned}
        s &\leftarrow \rho s + (1 - \rho) g^2 \\
        \delta &= g \sqrt{(u + \epsilon) / (s + \epsilon)} \\
        u &\leftarrow \rho u + (1 - \rho) \delta^2 \\
        p &\leftarrow p - \eta \delta
        \end{aligned}

    Args:
        learning_rate: The rate :math:`\eta`, or a scheduler that gives it.
        epsilon: Keeps the divisor above zero, and sets the size of the first steps.
        rho: How much of the two mean squares is kept at each step, from 0 to below 1.
        parameters (required): The tensors to train, or groups of them as in
            :api:`~minigrad.optimizer.Optimizer`.
        weight_decay: A regularizer, or a number for L2 decay.
        grad_clip: A limit on the gradients.
        name: A label, with no effect on training.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([1.0, 100.0], stop_gradient=False)
        >>> optimizer = mg.optimizer.Adadelta(1.0, epsilon=1e-4, rho=0.75, parameters=[w])
        >>> optimizer.minimize((w * w).sum())
        >>> w.numpy().round(3)
        array([ 0.98, 99.98], dtype=float32)
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: Parameters | None = None,
        weight_decay: WeightDecay | None = None,
        grad_clip: GradientClip | None = None,
        name: str | None = None,
    ) -> None:
        self._rule_settings = {"epsilon": epsilon, "rho": rho}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _first_state(self, settings: Settings) -> dict[str, float]:
        return {"avg_squared_grad": 0, "avg_squared_update": 0}

    def _rule(self, settings: Settings, lr: float, t: int) -> Call:
        return formulas.adadelta, (lr, settings["rho"], settings["epsilon"])
