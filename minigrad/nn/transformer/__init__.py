"""The Transformer of "Attention Is All You Need": its two kinds of layer, and stacks of them."""

from minigrad.nn.transformer.layers import TransformerDecoderLayer, TransformerEncoderLayer
from minigrad.nn.transformer.stacks import Transformer, TransformerDecoder, TransformerEncoder

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]
