# The slope of tanh
#
# Return the derivative of `tanh` at each element of the tensor `x`.
#
# To check your work, run: minigrad check 1-slope.py

import minigrad as mg


def slope(x):
    return 1 - mg.tanh(x) * mg.tanh(x)
