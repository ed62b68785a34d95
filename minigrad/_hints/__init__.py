"""Answer a habit from PyTorch, numpy or Paddle 1.x with minigrad's own word.

A public module ends with ``attach(__name__)``, and a class with foreign names is ``Hinted``.
"""

from minigrad._hints.advice import Hinted, ImportAdvice, attach, missing

__all__ = ["Hinted", "ImportAdvice", "attach", "missing"]
