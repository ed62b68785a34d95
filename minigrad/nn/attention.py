"""Attention: each query takes a weighted mean of the values, by how well it matches their keys."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from minigrad import ops
from minigrad._base import validation
from minigrad.nn.dropout import dropout
from minigrad.nn.inputs import aligned, on_device_of
from minigrad.nn.layer import Layer
from minigrad.nn.linear import Linear
from minigrad.nn.parameter import Attr, renamed
from minigrad.ops.attention import attend, swap, weigh
from minigrad.ops.coercion import TensorLike, as_floats, to_number
from minigrad.tensor import Tensor


def _to_mask(attn_mask: TensorLike, q: Tensor, k: Tensor) -> Tensor:
    mask, scores = on_device_of(attn_mask, q), [*q.shape[:-1], k.shape[-2]]
    sizes = zip(mask.shape[::-1], scores[::-1], strict=False)
    if mask.ndim > len(scores) or any(size not in (1, needed) for size, needed in sizes):
        raise ValueError(
            f"a mask of shape {mask.shape} does not broadcast to the scores' {scores}, which "
            "is [batch, heads, queries, keys]. For a mask of padding, [batch, keys], write "
            "mask.unsqueeze([1, 2])."
        )
    return mask


def scaled_dot_product_attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    attn_mask: TensorLike | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    *,
    scale: float | None = None,
) -> Tensor:
    r"""Average the values for each query, by how well it matches their keys. See :chapter:`15`.

    .. math:: y = \mathrm{softmax}\left(\frac{Q K^\top}{\sqrt{D}} + M\right) V

    The positions come before the heads, unlike in PyTorch. A query that may see no key gives zeros.

    Args:
        query: ``[B, L, H, D]``. All three may leave out the batch.
        key: ``[B, S, H, D]``. With fewer heads, each serves a group of neighbouring query heads.
        value: ``[B, S, H, E]``, with as many heads as ``key``.
        attn_mask: It broadcasts to ``[B, H, L, S]``. Booleans are true where a query may look, and
            floats are added to the scores.
        dropout_p: The chance that a weight is dropped.
        is_causal: Also hide from query i the keys after key i. Both count from the start, so
            queries that continue a cached text need a mask instead.
        training: False drops nothing. Inside a layer, pass ``self.training``.
        scale: The factor on the scores, if not :math:`1 / \sqrt{D}`.

    Returns:
        ``[B, L, H, E]``.

    Examples:
        >>> import minigrad as mg
        >>> import minigrad.nn.functional as F
        >>> q = mg.zeros([1, 3, 1, 4])  # all scores are equal, so each output is a plain mean
        >>> v = mg.to_tensor([2.0, 4.0, 9.0]).reshape([1, 3, 1, 1])
        >>> F.scaled_dot_product_attention(q, q, v, is_causal=True).flatten()
        Tensor([2., 3., 5.])
    """
    q, k, v = map(as_floats, aligned(query, key, value))
    _check_heads(q, k, v)
    dropout_p = validation.fraction("dropout_p", to_number(dropout_p, "dropout_p"))
    scale = q.shape[-1] ** -0.5 if scale is None else to_number(scale, "scale")
    if (group := q.shape[-2] // k.shape[-2]) > 1:
        shared = [head // group for head in range(q.shape[-2])]
        k, v = k[..., shared, :], v[..., shared, :]
    bias = None if attn_mask is None else _additive(_to_mask(attn_mask, swap(q), swap(k)), q)
    if training and dropout_p:
        weights = weigh(swap(q), swap(k), bias, bool(is_causal), scale)
        return swap(dropout(weights, dropout_p) @ swap(v))
    return attend(q, k, v, bias, bool(is_causal), scale)


def _check_heads(q: Tensor, k: Tensor, v: Tensor) -> None:
    if not (
        q.ndim == k.ndim in (3, 4)
        and k.shape[:-1] == v.shape[:-1]
        and q.shape[-1] == k.shape[-1] > 0
        and k.shape[-2] > 0
        and q.shape[-2] % k.shape[-2] == 0
    ):
        raise ValueError(
            "query, key and value must have shapes [B, L, H, D], [B, S, H, D] and [B, S, H, E], "
            f"with the positions before the heads, but they have {q.shape}, {k.shape} and {v.shape}"
        )


def _additive(mask: Tensor, like: Tensor) -> Tensor:
    if mask.dtype.kind == "b":
        mask = ops.where(mask, 0.0, -math.inf)
    elif mask.dtype.kind != "f":
        raise TypeError(
            f"attn_mask must hold booleans or floats, not {mask.dtype}. If it is 1 where a query "
            "may look, write attn_mask == 1."
        )
    return mask.astype(like.dtype)


class Cache(NamedTuple):
    """The keys and values of the positions so far, each [B, H, S, D]. Every call adds to them."""

    k: Tensor
    v: Tensor


class StaticCache(NamedTuple):
    """The keys and values of a sequence that does not grow, such as an encoder's output."""

    k: Tensor
    v: Tensor


class MultiHeadAttention(Layer):
    """Project the inputs, attend with several heads at once, and mix what the heads found.

    Each head is one :api:`~minigrad.nn.functional.scaled_dot_product_attention`.

    Args:
        embed_dim: The size of the queries and of the output.
        num_heads: The number of heads, H. Each gets an equal share of ``embed_dim``.
        dropout: The chance that a weight is dropped in training.
        kdim: The size of the keys, if not ``embed_dim``.
        vdim: The size of the values, if not ``embed_dim``.
        need_weights: Return the weights too.
        weight_attr: A :api:`~minigrad.ParamAttr` or an initializer for all four projections.
        bias_attr: The same for their biases. False leaves them out.
        name: A name for the layer.

    Inputs:
        query: ``[B, L, embed_dim]``.
        key: ``[B, S, kdim]``. None means ``query``.
        value: ``[B, S, vdim]``. None means ``query``, and not ``key``.
        attn_mask: It broadcasts to ``[B, H, L, S]``. Floats are added to the scores. Booleans and
            integers are 1 where a query may look; a 0 lowers the score by 1e9.
        cache: From ``gen_cache`` or from the last call. S then counts its positions too.

    Outputs:
        ``[B, L, embed_dim]``. With ``need_weights`` or a cache, a tuple that goes on with the
        weights ``[B, H, L, S]``, the cache for the next call, or both.

    Attributes:
        q_proj (Linear): Makes the queries. ``k_proj`` and ``v_proj`` make the keys and the values.
        out_proj (Linear): Mixes the heads' outputs.

    Examples:
        >>> import minigrad as mg
        >>> attention = mg.nn.MultiHeadAttention(8, 2, need_weights=True)
        >>> x, memory = mg.randn([5, 3, 8]), mg.randn([5, 7, 8])
        >>> y, weights = attention(x, memory, memory)
        >>> y.shape, weights.shape
        ([5, 3, 8], [5, 2, 3, 7])
    """

    Cache, StaticCache = Cache, StaticCache
    _shown = ("embed_dim", "num_heads")

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        kdim: int | None = None,
        vdim: int | None = None,
        need_weights: bool = False,
        weight_attr: Attr = None,
        bias_attr: Attr = None,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        kdim, vdim = embed_dim if kdim is None else kdim, embed_dim if vdim is None else vdim
        validation.sizes(embed_dim=embed_dim, num_heads=num_heads, kdim=kdim, vdim=vdim)
        if embed_dim % num_heads:
            raise ValueError(
                f"{num_heads} heads cannot share {embed_dim} features equally; make the number of "
                "features a multiple of the number of heads"
            )
        self.embed_dim, self.kdim, self.vdim = embed_dim, kdim, vdim
        self.num_heads, self.head_dim = num_heads, embed_dim // num_heads
        self.dropout, self.need_weights = validation.fraction("dropout", dropout), need_weights
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            Linear(size, embed_dim, renamed(weight_attr), renamed(bias_attr))
            for size in (embed_dim, kdim, vdim, embed_dim)
        )

    def forward(
        self,
        query: TensorLike,
        key: TensorLike | None = None,
        value: TensorLike | None = None,
        attn_mask: TensorLike | None = None,
        cache: Any = None,
    ) -> Any:
        q = self._heads("query", query, self.q_proj, self.embed_dim)
        if isinstance(cache, StaticCache):
            k, v = cache
        else:
            k, v = self.compute_kv(query if key is None else key, query if value is None else value)
        if isinstance(cache, Cache):
            k, v = cache = Cache(ops.concat([cache.k, k], 2), ops.concat([cache.v, v], 2))
        elif not isinstance(cache, StaticCache | None):
            raise TypeError(f"cache must come from gen_cache, but it is a {type(cache).__name__}")
        bias = None
        if attn_mask is not None:
            mask = _to_mask(attn_mask, q, k)
            bias = mask.astype(q.dtype)
            if mask.dtype.kind != "f":  # Paddle's finite value, so that a row of zeros agrees too
                bias = (bias - 1) * 1e9
        dropout_p = self.dropout if self.training else 0.0
        scale, weights = self.head_dim**-0.5, None
        if self.need_weights or dropout_p:
            weights = dropout(weigh(q, k, bias, False, scale), dropout_p)
            heads = swap(weights @ v)
        else:
            heads = attend(swap(q), swap(k), swap(v), bias, False, scale)
        output = self.out_proj(heads.flatten(2))
        extras = [x for x in (weights if self.need_weights else None, cache) if x is not None]
        return (output, *extras) if extras else output

    def _heads(self, name: str, x: TensorLike, projection: Layer, size: int) -> Tensor:
        """Project [B, L, size], and cut the result into [B, H, L, D]."""
        x = x if isinstance(x, Tensor) else aligned(x, self.out_proj.weight)[0]
        if x.ndim != 3 or x.shape[2] != size:
            raise ValueError(f"{name} must have shape [batch, length, {size}], not {x.shape}")
        return swap(projection(x).reshape([*x.shape[:2], self.num_heads, self.head_dim]))

    def compute_kv(self, key: TensorLike, value: TensorLike) -> tuple[Tensor, Tensor]:
        """Project keys and values, and share them out among the heads.

        Args:
            key: ``[B, S, kdim]``.
            value: ``[B, S, vdim]``.

        Returns:
            The keys and the values, each ``[B, H, S, embed_dim / H]``.
        """
        k = self._heads("key", key, self.k_proj, self.kdim)
        v = self._heads("value", value, self.v_proj, self.vdim)
        if k.shape[2] != v.shape[2]:
            raise ValueError(
                f"there are {k.shape[2]} keys but {v.shape[2]} values. Pass both key and value: "
                "the query stands in for one that is left out."
            )
        return k, v

    def gen_cache(self, key: Tensor, value: Tensor | None = None, type: type = Cache) -> Any:
        """Make a cache, so that writing one position at a time projects nothing twice.

        Args:
            key: For an empty cache, any input with the right batch size.
            value: If given for a Cache, it and ``key`` are its first contents, already projected.
            type: ``MultiHeadAttention.Cache`` grows with every call. ``StaticCache`` projects
                ``key`` and ``value`` once, and stands in for them from then on.

        Returns:
            A named pair of ``k`` and ``v``, each ``[B, H, S, embed_dim / H]``.

        Examples:
            >>> import minigrad as mg
            >>> attention, x = mg.nn.MultiHeadAttention(8, 2), mg.randn([5, 3, 8])
            >>> cache = attention.gen_cache(x)
            >>> for t in range(3):
            ...     y, cache = attention(x[:, t : t + 1], cache=cache)
            >>> y.shape, cache.k.shape
            ([5, 1, 8], [5, 2, 3, 4])
        """
        if type is StaticCache:
            return StaticCache(*self.compute_kv(key, key if value is None else value))
        if type is not Cache:
            raise ValueError(f"type must be the layer's Cache or StaticCache, not {type!r}")
        if value is not None:
            return Cache(key, value)
        weight, shape = self.out_proj.weight, [len(key), self.num_heads, 0, self.head_dim]
        empty = ops.zeros(shape, weight.dtype).to(weight.place)
        return Cache(empty, empty)
