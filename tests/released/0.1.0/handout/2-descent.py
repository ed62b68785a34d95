# One step down
#
# Return a dictionary of the array `p` after one step of gradient descent, and the step's length.
#
# To check your work, run: minigrad check 2-descent.py

import numpy as np

import minigrad as mg


def descend(p, g, rate):
    raise NotImplementedError
