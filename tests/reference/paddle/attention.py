"""Attention, Transformers, and the ways to look through a layer."""

from collections import OrderedDict

import numpy as np

SEEN = np.array([[1, 0, 1], [0, 1, 1]])  # [queries, keys]
PADDING = np.array([[1, 1, 0], [1, 0, 0]]).reshape(2, 1, 1, 3)
CAUSAL = np.tril(np.ones((2, 2), bool))


def sdpa(q=(2, 2, 2, 3), k=(2, 3, 2, 3), v=(2, 3, 2, 2), mask=None, dtype="float64", **options):
    def case(p, x):
        inputs = [x(*shape, dtype=dtype) for shape in (q, k, v)]
        given = x(*mask) if isinstance(mask, tuple) else mask if mask is None else p.to_tensor(mask)
        return p.nn.functional.scaled_dot_product_attention(*inputs, given, **options)

    return case


def multi_head(mask=None, **options):
    def case(p, x):
        layer = x.layer(p.nn.MultiHeadAttention(4, 2, **options))
        key, value = (x(2, 3, options.get(name, 4)) for name in ("kdim", "vdim"))
        given = x(*mask) if isinstance(mask, tuple) else mask if mask is None else p.to_tensor(mask)
        return layer(x(2, 2, 4), key, value, given)

    return case


def growing_cache(p, x):
    layer = x.layer(p.nn.MultiHeadAttention(4, 2, need_weights=True))
    first = x(2, 2, 4)
    y, _, cache = layer(first, cache=layer.gen_cache(first))
    return y, layer(x(2, 1, 4), cache=cache)


def given_cache(p, x):
    layer = x.layer(p.nn.MultiHeadAttention(4, 2))
    return layer(x(1, 1, 4), cache=layer.gen_cache(x(1, 2, 3, 2), x(1, 2, 3, 2)))


def static_cache(p, x):
    layer = x.layer(p.nn.MultiHeadAttention(4, 2, kdim=3))
    return layer(x(1, 2, 4), cache=layer.gen_cache(x(1, 3, 3), x(1, 3, 4), layer.StaticCache))


def encoder_layer(**options):
    def case(p, x):
        layer = x.layer(p.nn.TransformerEncoderLayer(4, 2, 3, 0.0, **options))
        return list(layer.state_dict()), layer(x(2, 3, 4), p.to_tensor(PADDING))

    return case


def decoder_layer(**options):
    def case(p, x):
        layer = x.layer(p.nn.TransformerDecoderLayer(4, 2, 3, 0.0, **options))
        masks = p.to_tensor(CAUSAL), p.to_tensor(PADDING)
        return list(layer.state_dict()), layer(x(2, 2, 4), x(2, 3, 4), *masks)

    return case


def encoder(p, x):
    first = p.nn.TransformerEncoderLayer(4, 2, 3, 0.0, normalize_before=True)
    stack = x.layer(p.nn.TransformerEncoder(first, 2, p.nn.LayerNorm(4)))
    src = x(1, 2, 4)
    return stack(src), stack(src, p.to_tensor(CAUSAL), stack.gen_cache(src))


def decoder(p, x):
    stack = x.layer(p.nn.TransformerDecoder(p.nn.TransformerDecoderLayer(4, 2, 3, 0.0), 2))
    memory = x(1, 3, 4)
    y, cache = stack(x(1, 1, 4), memory, cache=stack.gen_cache(memory))
    return stack(y, memory, cache=cache), stack.gen_cache(memory, do_zip=True)


def transformer(p, x):
    model = x.layer(p.nn.Transformer(4, 2, 1, 1, 3))
    model.eval()
    causal, padding = model.generate_square_subsequent_mask(2), p.to_tensor(PADDING)
    return causal, model(x(2, 3, 4), x(2, 2, 4), padding, causal, padding)


def biases(bias_attr):
    def case(p, x):
        keys = p.nn.Transformer(2, 1, 1, 1, 2, bias_attr=bias_attr).state_dict()
        return [key for key in keys if key.endswith("bias")]

    return case


def names(p, x):
    shared = p.nn.Linear(1, 1)
    shared.register_buffer("steps", p.zeros([1]))
    shared.mask = p.ones([1])
    net = p.nn.Sequential(OrderedDict(a=shared, b=p.nn.Sequential(p.nn.ReLU(), shared), c=shared))
    found = [
        net.named_children(),
        net.named_sublayers(),
        net.named_sublayers("net", include_self=True),
        net.named_sublayers(include_self=True, remove_duplicate=False),
        net.named_buffers("net"),
        net.named_buffers(include_sublayers=False),
        net.named_buffers(remove_duplicate=False),
        net._sub_layers.items(),
        shared._parameters.items(),
    ]
    return [[name for name, _ in pairs] for pairs in found], net.buffers()


def edited(kind, edit):
    def case(p, x):
        layers = [p.nn.Linear(1, size) for size in (1, 2, 3)]
        net = p.nn.Sequential(*layers) if kind == "Sequential" else p.nn.LayerList(layers)
        edit(net, p.nn.Linear(1, 4))
        return [(name, layer.weight.shape[1]) for name, layer in net.named_children()]

    return case


EDITS = {
    "insert": lambda net, new: net.insert(1, new),
    "insert from the end": lambda net, new: net.insert(-1, new),
    "insert at the end": lambda net, new: net.insert(3, new),
    "del": lambda net, new: net.__delitem__(1),
}

CASES = {
    "sdpa": sdpa(),
    "sdpa float32": sdpa(dtype="float32", mask=SEEN == 1),
    "sdpa bool mask": sdpa(mask=SEEN == 1),
    "sdpa padding": sdpa(mask=PADDING == 1),
    "sdpa -inf mask": sdpa(mask=np.where(SEEN, 0, -np.inf)),
    "sdpa learned mask": sdpa(mask=(2, 2, 3)),
    "sdpa causal, more keys": sdpa(is_causal=True),
    "sdpa causal, more queries": sdpa(q=(2, 4, 2, 3), is_causal=True),
    "sdpa not training": sdpa(dropout_p=0.5, training=False),
    "sdpa scale": sdpa(scale=0.25),
    "sdpa no batch": sdpa((2, 2, 3), (3, 2, 3), (3, 2, 3)),
    "sdpa grouped heads": sdpa((1, 2, 4, 3), (1, 3, 2, 3), (1, 3, 2, 3)),
    "MultiHeadAttention": multi_head(),
    "MultiHeadAttention on itself": lambda p, x: x.layer(p.nn.MultiHeadAttention(4, 1))(x(1, 3, 4)),
    "MultiHeadAttention sizes": multi_head(kdim=3, vdim=2, need_weights=True, bias_attr=False),
    "MultiHeadAttention bool mask": multi_head(SEEN == 1, need_weights=True),
    "MultiHeadAttention int mask": multi_head(PADDING),
    "MultiHeadAttention learned mask": multi_head((2, 2, 2, 3)),
    "MultiHeadAttention Cache": growing_cache,
    "MultiHeadAttention given Cache": given_cache,
    "MultiHeadAttention StaticCache": static_cache,
    "TransformerEncoderLayer": encoder_layer(),
    "TransformerEncoderLayer settings": encoder_layer(
        activation="gelu", normalize_before=True, bias_attr=[False, None], layer_norm_eps=2**-10
    ),
    "TransformerDecoderLayer": decoder_layer(),
    "TransformerDecoderLayer settings": decoder_layer(
        activation="tanh", normalize_before=True, bias_attr=[None, False, None]
    ),
    "TransformerEncoder": encoder,
    "TransformerDecoder": decoder,
    "Transformer": transformer,
    **{f"Transformer biases {b}": biases(b) for b in ([False], [True, False], [True, False, True])},
    "Layer names": names,
    **{
        f"{kind} {name}": edited(kind, edit)
        for kind in ("Sequential", "LayerList")
        for name, edit in EDITS.items()
    },
    "LayerList pop": edited("LayerList", lambda net, new: net.pop(0)),
    "LayerList del slice": edited("LayerList", lambda net, new: net.__delitem__(slice(2))),
}
