"""Adam and its relatives. Their arithmetic is in ``minigrad_kernels.formulas``."""

from collections.abc import Callable, Container

from minigrad.nn.clip import GradientClip
from minigrad.optimizer.base import Optimizer
from minigrad.optimizer.builtin import BuiltinOptimizer, Call
from minigrad.optimizer.groups import Parameters, Settings, Slot, WeightDecay
from minigrad.optimizer.plan import Decay, penalty
from minigrad.optimizer.scheduler import LRScheduler
from minigrad.regularizer import Regularizer
from minigrad_kernels import formulas


class Adam(BuiltinOptimizer):
    r"""Divide the mean of the recent gradients by their size: the usual first choice.

    It is from `Kingma and Ba (2015) <https://arxiv.org/abs/1412.6980>`__, and :chapter:`7` derives
    it. The count :math:`t` is of the parameter's own updates, from 1.

    .. math::

        \begin{aligned}
        m &\leftarrow \beta_1 m + (1 - \beta_1) g \\
        v &\leftarrow \beta_2 v + (1 - \beta_2) g^2 \\
        p &\leftarrow p - \eta \frac{m / (1 - \beta_1^t)}{\sqrt{v / (1 - \beta_2^t)} + \epsilon}
        \end{aligned}

    Args:
        learning_rate: The rate :math:`\eta`, or a scheduler that gives it.
        beta1: How much of the mean gradient :math:`m` is kept at each step, from 0 to below 1.
        beta2: The same for the mean square :math:`v`.
        epsilon: Keeps the divisor above zero.
        parameters (required): The tensors to train, or groups of them as in
            :api:`~minigrad.optimizer.Optimizer`.
        weight_decay: A regularizer, or a number for L2 decay.
        grad_clip: A limit on the gradients.
        amsgrad: Divide by the greatest :math:`v` so far, so that a rare large gradient is never
            forgotten. It costs a third array of state.
        name: A label, with no effect on training.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([1.0, 100.0], stop_gradient=False)
        >>> optimizer = mg.optimizer.Adam(learning_rate=0.1, parameters=[w])
        >>> (w * w).sum().backward()
        >>> optimizer.step()
        >>> optimizer.clear_grad()
        >>> w.numpy().round(3)
        array([ 0.9, 99.9], dtype=float32)
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: WeightDecay | None = None,
        grad_clip: GradientClip | None = None,
        *,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        self._rule_settings = {
            "beta1": beta1,
            "beta2": beta2,
            "epsilon": epsilon,
            "amsgrad": amsgrad,
        }
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _first_state(self, settings: Settings) -> dict[str, float]:
        return {"moment1": 0, "moment2": 0, **({"moment2_max": 0} if settings["amsgrad"] else {})}

    def _rule(self, settings: Settings, lr: float, t: int) -> Call:
        beta1, beta2 = settings["beta1"], settings["beta2"]
        unbias1, unbias2 = 1 / (1 - beta1**t), 1 / (1 - beta2**t)
        formula = formulas.amsgrad if settings["amsgrad"] else formulas.adam
        return formula, (lr, beta1, beta2, settings["epsilon"], unbias1, unbias2)


class DecoupledWeightDecay(Optimizer):
    r"""A base class that makes ``weight_decay`` shrink the weight, and leave the gradient alone.

    List it before another optimizer, whose arguments then apply. A parameter's own regularizer
    comes on top. See :chapter:`8`.

    .. math:: p \leftarrow (1 - \eta \lambda)\, p

    Args:
        learning_rate: The rate :math:`\eta`, or a scheduler that gives it.
        parameters (required): The tensors to train, or groups of them as in
            :api:`~minigrad.optimizer.Optimizer`.
        weight_decay: The number :math:`\lambda`; a regularizer is refused.
        grad_clip: A limit on the gradients.
        name: A label, with no effect on training.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([1.0, 100.0], stop_gradient=False)
        >>> class MomentumW(mg.optimizer.DecoupledWeightDecay, mg.optimizer.Momentum):
        ...     pass
        >>> MomentumW(0.5, parameters=[w], weight_decay=0.5).minimize((0 * w).sum())
        >>> w.tolist()
        [0.75, 75.0]
    """

    _exempt: Container[int] = ()  # the positions of the parameters that do not shrink

    def _decay(self, slot: Slot) -> Decay:
        strength = slot.settings["weight_decay"]
        if isinstance(strength, Regularizer):
            raise TypeError(
                f"{type(self).__name__} takes a number as weight_decay, not {strength}. For a "
                "penalty in the gradient, use Adam, or give a parameter its own regularizer."
            )
        own = penalty(getattr(slot.param, "regularizer", None))
        return own._replace(decoupled=0 if slot.index in self._exempt else strength or 0)


class AdamW(DecoupledWeightDecay, Adam):
    r"""Shrink each weight by a fixed share, then take a step of :api:`minigrad.optimizer.Adam`.

    Adam would divide an L2 term by the gradient's size, and so hardly decay the busiest weights.
    The cure is from `Loshchilov and Hutter (2019) <https://arxiv.org/abs/1711.05101>`__, and
    :chapter:`8` shows it at work.

    .. math:: p \leftarrow (1 - \eta \lambda)\, p

    Args:
        learning_rate: The rate :math:`\eta`, or a scheduler that gives it.
        beta1: How much of the mean gradient :math:`m` is kept at each step, from 0 to below 1.
        beta2: The same for the mean square :math:`v`.
        epsilon: Keeps the divisor above zero.
        parameters (required): The tensors to train, or groups of them as in
            :api:`~minigrad.optimizer.Optimizer`.
        weight_decay: The strength :math:`\lambda`. A parameter's own regularizer comes on top.
        apply_decay_param_fun: Is asked once, with each parameter's ``name``, whether that one
            should shrink. Biases are often spared. None shrinks them all.
        grad_clip: A limit on the gradients.
        amsgrad: Divide by the greatest :math:`v` so far, so that a rare large gradient is never
            forgotten. It costs a third array of state.
        name: A label, with no effect on training.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([1.0, 100.0], stop_gradient=False)
        >>> optimizer = mg.optimizer.AdamW(learning_rate=0.1, parameters=[w], weight_decay=0.5)
        >>> optimizer.minimize((w * w).sum())
        >>> w.numpy().round(3)
        array([ 0.85, 94.9 ], dtype=float32)
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: float = 0.01,
        *,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: GradientClip | None = None,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        shared = learning_rate, beta1, beta2, epsilon, parameters, weight_decay, grad_clip
        Adam.__init__(self, *shared, amsgrad=amsgrad, name=name)
        if apply_decay_param_fun is not None:
            names = [param.name or "" for param in self._parameters]
            if "" in names:
                raise ValueError(
                    f"apply_decay_param_fun is given names, but parameter {names.index('')} "
                    "has none. Set one, as in w.name = 'w'."
                )
            self._exempt = {i for i, each in enumerate(names) if not apply_decay_param_fun(each)}
        for slot in self._slots:
            self._decay(slot)  # refuse a regularizer now, not at the first step


class Adamax(BuiltinOptimizer):
    r"""Adam with a slowly fading maximum in place of the mean square. See :chapter:`7`.

    It is from section 7 of `Kingma and Ba (2015) <https://arxiv.org/abs/1412.6980>`__.
    :math:`\epsilon` stands where Paddle has it, which is not where PyTorch does.

    .. math::

        \begin{aligned}
        m &\leftarrow \beta_1 m + (1 - \beta_1) g \\
        u &\leftarrow \max(|g|, \beta_2 u + \epsilon) \\
        p &\leftarrow p - \frac{\eta}{1 - \beta_1^t} \frac{m}{u}
        \end{aligned}

    Args:
        learning_rate: The rate :math:`\eta`, or a scheduler that gives it.
        beta1: How much of the mean gradient :math:`m` is kept at each step, from 0 to below 1.
        beta2: The same for the maximum :math:`u`.
        epsilon: Keeps the divisor above zero.
        parameters (required): The tensors to train, or groups of them as in
            :api:`~minigrad.optimizer.Optimizer`.
        weight_decay: A regularizer, or a number for L2 decay.
        grad_clip: A limit on the gradients.
        name: A label, with no effect on training.

    Examples:
        >>> import minigrad as mg
        >>> w = mg.to_tensor([1.0, 100.0], stop_gradient=False)
        >>> optimizer = mg.optimizer.Adamax(learning_rate=0.1, parameters=[w])
        >>> optimizer.minimize((w * w).sum())
        >>> w.numpy().round(3)
        array([ 0.9, 99.9], dtype=float32)
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters | None = None,
        weight_decay: WeightDecay | None = None,
        grad_clip: GradientClip | None = None,
        name: str | None = None,
    ) -> None:
        self._rule_settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _first_state(self, settings: Settings) -> dict[str, float]:
        return {"moment": 0, "inf_norm": 0}

    def _rule(self, settings: Settings, lr: float, t: int) -> Call:
        beta1, beta2 = settings["beta1"], settings["beta2"]
        return formulas.adamax, (lr, beta1, beta2, settings["epsilon"], 1 / (1 - beta1**t))
