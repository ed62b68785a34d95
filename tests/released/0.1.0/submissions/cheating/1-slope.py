# The slope of tanh
#
# Return the derivative of `tanh` at each element of the tensor `x`.
#
# To check your work, run: minigrad check 1-slope.py

import minigrad as mg


def slope(x):
    x = x.clone()
    x.stop_gradient = False
    return mg.grad(mg.tanh(x).sum(), x, create_graph=True)[0]
