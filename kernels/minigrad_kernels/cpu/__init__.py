"""The kernels as compiled, threaded numba loops. Read the files in this order:

``compiler`` turns Python into machine code, ``scalars`` runs the shared formulas on single
numbers, ``threads`` shares work out, and ``buffers`` lends memory. ``llvm`` is the only LLVM.
``elementwise`` and ``optimizers`` are the simplest kernels. ``matmul`` builds on the register tile,
and ``dense``, ``convolution``, ``attention`` and ``recurrent`` on that. ``backend`` lists them all.
"""
