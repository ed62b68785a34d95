"""The LSTM and GRU cells and every optimizer rule, written once.

Each function runs unchanged on whole numpy arrays, on single numbers in a compiled CPU loop, and
on single numbers in a CUDA thread. So it may use only arithmetic and the four wrappers at the
top, which each compiled backend replaces with the best version for its hardware.
"""

from typing import Any, TypeAlias

import numpy as np

Real: TypeAlias = Any  # a float32 or float64 number, or an array of them

# Exact in float32, and widened beside float64. A plain 0.5 would turn compiled float32 code
# into float64 code.
HALF, ONE = np.float32(0.5), np.float32(1)


def tanh(x: Real) -> Real:
    return np.tanh(x)


def sqrt(x: Real) -> Real:
    return np.sqrt(x)


def sign(x: Real) -> Real:
    return np.sign(x)


def maximum(x: Real, y: Real) -> Real:
    return np.maximum(x, y)


def sigmoid(x: Real) -> Real:
    """Equal to 1 / (1 + exp(-x)), and cannot overflow."""
    return HALF * tanh(HALF * x) + HALF


def lstm_cell(zi: Real, zf: Real, zg: Real, zo: Real, c_prev: Real) -> tuple[Real, ...]:
    """Take one step from the gates' weighted sums. Backward needs the gates, so return them."""
    i, f, g, o = sigmoid(zi), sigmoid(zf), tanh(zg), sigmoid(zo)
    c = f * c_prev + i * g
    h = o * tanh(c)
    return h, c, i, f, g, o


def lstm_cell_backward(
    dh: Real, dc: Real, i: Real, f: Real, g: Real, o: Real, c_prev: Real, c: Real
) -> tuple[Real, ...]:
    """Turn the gradients of h and c into those of the four weighted sums and of c_prev."""
    tanh_c = tanh(c)
    dc = dc + dh * o * (ONE - tanh_c * tanh_c)  # c is used twice: by the next step, and by h
    dzi = dc * g * i * (ONE - i)
    dzf = dc * c_prev * f * (ONE - f)
    dzg = dc * i * (ONE - g * g)
    dzo = dh * tanh_c * o * (ONE - o)
    return dzi, dzf, dzg, dzo, dc * f


def gru_cell(zr: Real, zu: Real, xn: Real, hn: Real, h_prev: Real) -> tuple[Real, ...]:
    """Take one step. The candidate's two sums come apart, since the reset gate scales only h's."""
    r, u = sigmoid(zr), sigmoid(zu)
    n = tanh(xn + r * hn)
    return u * h_prev + (ONE - u) * n, r, u, n


def gru_cell_backward(
    dh: Real, r: Real, u: Real, n: Real, hn: Real, h_prev: Real
) -> tuple[Real, ...]:
    """Turn the gradient of h into those of the four weighted sums and of h_prev."""
    dxn = dh * (ONE - u) * (ONE - n * n)
    dzr = dxn * hn * r * (ONE - r)
    dzu = dh * (h_prev - n) * u * (ONE - u)
    return dzr, dzu, dxn, dxn * r, dh * u


CELLS = (lstm_cell, lstm_cell_backward, gru_cell, gru_cell_backward)


def decay(p: Real, g: Real, l1: Real, l2: Real, shrink: Real) -> tuple[Real, Real]:
    """Apply weight decay before a rule: L1 and L2 to the gradient, AdamW's to the weight."""
    return p * shrink, g + l2 * p + l1 * sign(p)


# An optimizer rule takes (p, g, *state, settings) and returns the new (p, *state).
Settings: TypeAlias = tuple[Real, ...]


def sgd(p: Real, g: Real, settings: Settings) -> tuple[Real, ...]:
    (lr,) = settings
    return (p - lr * g,)


def momentum(p: Real, g: Real, v: Real, settings: Settings) -> tuple[Real, ...]:
    lr, mu, nesterov = settings
    v = mu * v + g
    direction = g + mu * v if nesterov else v
    return p - lr * direction, v


def adagrad(p: Real, g: Real, s: Real, settings: Settings) -> tuple[Real, ...]:
    lr, epsilon = settings
    s = s + g * g
    return p - lr * g / (sqrt(s) + epsilon), s


def rmsprop(p: Real, g: Real, s: Real, a: Real, v: Real, settings: Settings) -> tuple[Real, ...]:
    lr, rho, epsilon, mu, centered = settings
    s = rho * s + (ONE - rho) * g * g
    if centered:
        a = rho * a + (ONE - rho) * g
    v = mu * v + lr * g / sqrt(s - a * a + epsilon)
    return p - v, s, a, v


def adadelta(p: Real, g: Real, s: Real, u: Real, settings: Settings) -> tuple[Real, ...]:
    lr, rho, epsilon = settings
    s = rho * s + (ONE - rho) * g * g
    delta = sqrt((u + epsilon) / (s + epsilon)) * g
    u = rho * u + (ONE - rho) * delta * delta
    return p - lr * delta, s, u


def adam(p: Real, g: Real, m: Real, v: Real, settings: Settings) -> tuple[Real, ...]:
    lr, beta1, beta2, epsilon, unbias1, unbias2 = settings  # unbias = 1 / (1 - beta**t)
    m = beta1 * m + (ONE - beta1) * g
    v = beta2 * v + (ONE - beta2) * g * g
    return p - lr * unbias1 * m / (sqrt(unbias2 * v) + epsilon), m, v


def amsgrad(p: Real, g: Real, m: Real, v: Real, top: Real, settings: Settings) -> tuple[Real, ...]:
    lr, beta1, beta2, epsilon, unbias1, unbias2 = settings
    m = beta1 * m + (ONE - beta1) * g
    v = beta2 * v + (ONE - beta2) * g * g
    top = maximum(top, v)
    return p - lr * unbias1 * m / (sqrt(unbias2 * top) + epsilon), m, v, top


def adamax(p: Real, g: Real, m: Real, u: Real, settings: Settings) -> tuple[Real, ...]:
    lr, beta1, beta2, epsilon, unbias1 = settings
    m = beta1 * m + (ONE - beta1) * g
    u = maximum(abs(g), beta2 * u + epsilon)
    return p - lr * unbias1 * m / u, m, u


RULES = (sgd, momentum, adagrad, rmsprop, adadelta, adam, amsgrad, adamax)
