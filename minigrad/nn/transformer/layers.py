"""One layer of a Transformer: attention, then an MLP, each with a residual and a normalization."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from minigrad._base import validation
from minigrad.nn import functional
from minigrad.nn.attention import Cache, MultiHeadAttention, StaticCache
from minigrad.nn.dropout import Dropout
from minigrad.nn.layer import Layer
from minigrad.nn.linear import Linear
from minigrad.nn.normalization import LayerNorm
from minigrad.nn.parameter import Attr, renamed
from minigrad.ops.coercion import TensorLike
from minigrad.tensor import Tensor

Attrs: TypeAlias = Attr | Sequence[Attr]


def one_each(name: str, attrs: Any, parts: int) -> list[Attr]:
    """Give an attribute for each part of a layer, from one for all or from a list."""
    if not isinstance(attrs, (list, tuple)):
        return [attrs] * parts
    if len(attrs) != parts:
        raise ValueError(f"{name} must be one value or a list of {parts}, not of {len(attrs)}")
    return list(attrs)


class _TransformerLayer(Layer):
    _attentions: tuple[str, ...]
    self_attn: MultiHeadAttention
    norm1: LayerNorm
    norm2: LayerNorm
    dropout1: Dropout
    dropout2: Dropout

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int,
        dropout: float = 0.1,
        activation: str = "relu",
        attn_dropout: float | None = None,
        act_dropout: float | None = None,
        normalize_before: bool = False,
        weight_attr: Attrs = None,
        bias_attr: Attrs = None,
        layer_norm_eps: float = 1e-5,
        name: str | None = None,
    ) -> None:
        arguments = dict(locals())  # a stack builds its other layers from these
        super().__init__(name)
        self._config = {
            k: v for k, v in arguments.items() if k not in ("self", "__class__", "name")
        }
        validation.sizes(d_model=d_model, nhead=nhead, dim_feedforward=dim_feedforward)
        validation.fraction("dropout", dropout)
        if activation not in functional.__all__:
            raise ValueError(
                "activation must be the name of a function in nn.functional, such as 'relu' or "
                f"'gelu', not {activation!r}"
            )
        self.activation, self.normalize_before = getattr(functional, activation), normalize_before
        attn_dropout = dropout if attn_dropout is None else attn_dropout
        parts = len(self._attentions) + 1
        weights = one_each("weight_attr", weight_attr, parts)
        biases = one_each("bias_attr", bias_attr, parts)

        for attribute, w, b in zip(self._attentions, weights, biases, strict=False):
            attention = MultiHeadAttention(d_model, nhead, attn_dropout, weight_attr=w, bias_attr=b)
            self.add_sublayer(attribute, attention)
        self.linear1 = Linear(d_model, dim_feedforward, renamed(weights[-1]), renamed(biases[-1]))
        self.dropout = Dropout(dropout if act_dropout is None else act_dropout)
        self.linear2 = Linear(dim_feedforward, d_model, renamed(weights[-1]), renamed(biases[-1]))
        for i in range(1, parts + 1):
            self.add_sublayer(f"norm{i}", LayerNorm(d_model, layer_norm_eps))
        for i in range(1, parts + 1):
            self.add_sublayer(f"dropout{i}", Dropout(dropout))

    def _before(self, norm: Layer, x: TensorLike) -> Any:
        return norm(x) if self.normalize_before else x

    def _after(self, norm: Layer, x: Tensor) -> Any:
        return x if self.normalize_before else norm(x)

    def _attend(
        self,
        attention: Layer,
        norm: Layer,
        dropout: Layer,
        x: TensorLike,
        memory: TensorLike | None,
        mask: TensorLike | None,
        cache: Any,
    ) -> tuple[Tensor, Any]:
        """Add to x what it finds in the memory, or with no memory in itself."""
        query = self._before(norm, x)
        source = query if memory is None else memory
        found = attention(query, source, source, mask, cache)
        if cache is not None:
            found, cache = found
        return self._after(norm, dropout(found) + x), cache

    def _feed_forward(self, norm: Layer, dropout: Layer, x: Tensor) -> Any:
        hidden = self.dropout(self.activation(self.linear1(self._before(norm, x))))
        return self._after(norm, x + dropout(self.linear2(hidden)))


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention, then a two-layer MLP. Each adds to its input, and the sum is normalized.

    With a causal mask, it is also the block of the language model in :chapter:`15`.

    Args:
        d_model: The size of the input and of the output.
        nhead: The number of heads, which must divide ``d_model``.
        dim_feedforward: The MLP's hidden size.
        dropout: The chance of dropping an element of what each part adds.
        activation: The name of the MLP's activation in ``nn.functional``, such as 'gelu'.
        attn_dropout: The chance of dropping an attention weight, if not ``dropout``.
        act_dropout: The chance of dropping one of the MLP's hidden values, if not ``dropout``.
        normalize_before: Normalize the input of each part, and not the sum.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for the weights, or a list of
            two: for the attention and for the MLP.
        bias_attr: The same for the biases. False leaves them out.
        layer_norm_eps: The ``epsilon`` of the normalizations.
        name: A name for the layer.

    Inputs:
        src: ``[B, L, d_model]``.
        src_mask: A mask as :api:`~minigrad.nn.MultiHeadAttention` takes it.
        cache: From ``gen_cache`` or from the last call.

    Outputs:
        ``[B, L, d_model]``. With a cache, a pair of that and the cache for the next call.

    Examples:
        >>> import minigrad as mg
        >>> layer = mg.nn.TransformerEncoderLayer(8, 2, 32)
        >>> ids = mg.to_tensor([[4, 7, 0], [5, 0, 0]])  # 0 is padding
        >>> layer(mg.randn([2, 3, 8]), (ids != 0).unsqueeze([1, 2])).shape
        [2, 3, 8]
    """

    _attentions = ("self_attn",)

    def forward(
        self, src: TensorLike, src_mask: TensorLike | None = None, cache: Cache | None = None
    ) -> Any:
        x, cache = self._attend(
            self.self_attn, self.norm1, self.dropout1, src, None, src_mask, cache
        )
        x = self._feed_forward(self.norm2, self.dropout2, x)
        return x if cache is None else (x, cache)

    def gen_cache(self, src: Tensor) -> Any:
        """Make an empty cache, for reading a sequence a part at a time.

        Args:
            src: Any input with the right batch size.

        Returns:
            What the first call takes as ``cache``.
        """
        return self.self_attn.gen_cache(src)


class TransformerDecoderLayer(_TransformerLayer):
    """A :api:`~minigrad.nn.TransformerEncoderLayer` that also attends to an encoder's output.

    Args:
        d_model: The size of both inputs and of the output.
        nhead: The number of heads, which must divide ``d_model``.
        dim_feedforward: The MLP's hidden size.
        dropout: The chance of dropping an element of what each part adds.
        activation: The name of the MLP's activation in ``nn.functional``, such as 'gelu'.
        attn_dropout: The chance of dropping an attention weight, if not ``dropout``.
        act_dropout: The chance of dropping one of the MLP's hidden values, if not ``dropout``.
        normalize_before: Normalize the input of each part, and not the sum.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for the weights, or a list of
            three: for the self-attention, the attention to the memory and the MLP.
        bias_attr: The same for the biases. False leaves them out.
        layer_norm_eps: The ``epsilon`` of the normalizations.
        name: A name for the layer.

    Inputs:
        tgt: ``[B, L, d_model]``.
        memory: The encoder's output, ``[B, S, d_model]``.
        tgt_mask: The self-attention's mask. Without a causal one, each position sees the future.
        memory_mask: The mask of the attention to the memory.
        cache: From ``gen_cache`` or from the last call.

    Outputs:
        ``[B, L, d_model]``. With a cache, a pair of that and the cache for the next call.

    Examples:
        >>> import minigrad as mg
        >>> layer = mg.nn.TransformerDecoderLayer(8, 2, 32)
        >>> causal = mg.tril(mg.ones([3, 3], 'bool'))
        >>> layer(mg.randn([5, 3, 8]), mg.randn([5, 7, 8]), causal).shape
        [5, 3, 8]
    """

    _attentions = ("self_attn", "cross_attn")
    cross_attn: MultiHeadAttention
    norm3: LayerNorm
    dropout3: Dropout

    def forward(
        self,
        tgt: TensorLike,
        memory: TensorLike,
        tgt_mask: TensorLike | None = None,
        memory_mask: TensorLike | None = None,
        cache: tuple[Cache, StaticCache] | None = None,
    ) -> Any:
        past, fixed = (None, None) if cache is None else cache
        if memory is None and fixed is None:
            raise TypeError(
                "memory must be an encoder's output, not None. For a model with no encoder, use "
                "TransformerEncoderLayer with a causal mask."
            )
        x, past = self._attend(self.self_attn, self.norm1, self.dropout1, tgt, None, tgt_mask, past)
        x, fixed = self._attend(
            self.cross_attn, self.norm2, self.dropout2, x, memory, memory_mask, fixed
        )
        x = self._feed_forward(self.norm3, self.dropout3, x)
        return x if cache is None else (x, (past, fixed))

    def gen_cache(self, memory: Tensor) -> tuple[Cache, StaticCache]:
        """Make the caches for writing one position at a time.

        Args:
            memory: The encoder's output.

        Returns:
            An empty cache for the self-attention, and the memory's keys and values.
        """
        fixed = self.cross_attn.gen_cache(memory, memory, StaticCache)
        return self.self_attn.gen_cache(memory), fixed
