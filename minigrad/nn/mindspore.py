"""MindSpore's spellings: Cell for a layer, and the two Jacobian products as layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minigrad.autograd.products import jvp, vjp
from minigrad.nn.layer import Layer


class Cell(Layer):
    """A :api:`~minigrad.nn.Layer` whose method is called ``construct``, as in MindSpore.

    Args:
        name_scope: As for a Layer.
        dtype: As for a Layer.

    Inputs:
        *inputs: Whatever the subclass's ``construct`` takes.
        **kwargs: Its keyword arguments.

    Outputs:
        Whatever ``construct`` returns.

    Examples:
        >>> import minigrad as mg
        >>> class Double(mg.nn.Cell):
        ...     def construct(self, x):
        ...         return 2 * x
        >>> Double()(mg.to_tensor([1.0, 2.0]))
        Tensor([2., 4.])
    """

    def construct(self, *inputs: Any, **kwargs: Any) -> Any:
        """Compute the output. A subclass defines it.

        Args:
            *inputs: The inputs.
            **kwargs: The keyword arguments.

        Returns:
            The output.
        """
        raise NotImplementedError(f"{type(self).__name__} must define construct(self, ...)")

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.construct(*inputs, **kwargs)


class _Product(Layer):
    def __init__(self, fn: Callable[..., Any], name: str | None = None) -> None:
        super().__init__(name)
        if not callable(fn):
            raise TypeError(f"fn must be a Cell, a Layer or a function, not {type(fn).__name__}")
        self.fn = fn

    def _run(self, product: Callable[..., tuple[Any, Any]], args: Any) -> tuple[Any, Any]:
        if len(args) < 2:
            raise TypeError(f"{type(self).__name__} takes the inputs of fn, and then v")
        *inputs, v = args
        return product(self.fn, inputs[0] if len(inputs) == 1 else inputs, v)


class Vjp(_Product):
    r"""Compute a network's output and its vector-Jacobian product. See :chapter:`5`.

    .. math:: v^\top J

    Args:
        fn: A Cell, a Layer or a function. It returns a Tensor or a tuple of them.
        name: A name for the layer.

    Inputs:
        *args: The float inputs of ``fn``, which need not be trainable, and then v: a Tensor in the
            output's shape, or a tuple of them for several outputs.

    Outputs:
        The output and the product. The product is a Tensor for one input and a tuple for several.
        An unused input gets zeros.

    Examples:
        >>> import minigrad as mg
        >>> class Net(mg.nn.Cell):
        ...     def construct(self, x, y):
        ...         return x**3 + y
        >>> x = mg.to_tensor([[1.0, 2.0], [3.0, 4.0]])
        >>> y = mg.to_tensor([[1.0, 2.0], [3.0, 4.0]])
        >>> v = mg.ones([2, 2])
        >>> output, (dx, dy) = mg.nn.Vjp(Net())(x, y, v)
        >>> output.tolist()
        [[2.0, 10.0], [30.0, 68.0]]
        >>> dx.tolist(), dy.tolist()
        ([[3.0, 12.0], [27.0, 48.0]], [[1.0, 1.0], [1.0, 1.0]])
    """

    def forward(self, *args: Any) -> tuple[Any, Any]:
        return self._run(vjp, args)


class Jvp(_Product):
    r"""Compute a network's output and its Jacobian-vector product. See :chapter:`5`.

    .. math:: J v

    Args:
        fn: A Cell, a Layer or a function. It returns a Tensor or a tuple of them.
        name: A name for the layer.

    Inputs:
        *args: The float inputs of ``fn``, which need not be trainable, and then v: a Tensor in the
            input's shape, or a tuple of them for several inputs.

    Outputs:
        The output and the product. Each is a Tensor for one output and a tuple for several.

    Examples:
        >>> import minigrad as mg
        >>> class Net(mg.nn.Cell):
        ...     def construct(self, x, y):
        ...         return x**3 + y
        >>> x = mg.to_tensor([[1.0, 2.0], [3.0, 4.0]])
        >>> y = mg.to_tensor([[1.0, 2.0], [3.0, 4.0]])
        >>> v = mg.ones([2, 2])
        >>> output, product = mg.nn.Jvp(Net())(x, y, (v, v))
        >>> product.tolist()
        [[4.0, 13.0], [28.0, 49.0]]
    """

    def forward(self, *args: Any) -> tuple[Any, Any]:
        return self._run(jvp, args)
