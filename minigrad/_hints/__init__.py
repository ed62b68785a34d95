"""Answer a habit from PyTorch, numpy or Paddle with minigrad's own word, or say what is left out.

A public module ends with ``attach(__name__)``, and a class with foreign names is ``Hinted``.
"""

from minigrad._hints.advice import Hinted, ImportAdvice, TensorModule, attach, missing

__all__ = ["Hinted", "ImportAdvice", "TensorModule", "attach", "missing"]
