"""Fused kernels: arrays in, arrays out. Nothing here knows of Tensor.

``formulas`` holds the maths, once. Three packages run it: ``reference`` on whole numpy arrays,
``cpu`` in compiled numba loops, and ``cuda`` in numba.cuda kernels. ``recurrent``, ``optimizers``
and ``dense`` are the front doors: they ask ``backends`` which of the three should do the work.
"""
