"""An op may fail on later values, and must then be handled as it would be eagerly."""

import numpy as np
import pytest

import minigrad as mg
from tests.jit.programs import FILE, compare, split
from tests.jit.test_function import counted

INDEXING = "table = mg.arange(3.0)\narguments = lambda i: [mg.to_tensor([i])]\n"

CAUGHT = split("""
## return in a finally
def f(i):
    y = -i
    try: y = table[i]
    finally: return y
## a later clause
def f(i):
    try: return table[i]
    except KeyError: raise
    except (TypeError, IndexError): return -i
## an ExitStack that suppresses
def f(i):
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.suppress(IndexError))
        return table[i]
    return -i
## turned into an error that a caller catches
def look_up(i):
    try: return table[i]
    except IndexError: raise KeyError(0)
def f(i):
    try: return look_up(i)
    except KeyError: return -i
## a warning made into an error
import warnings
def f(i):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return i * 2
""")

NOT_CAUGHT = split("""
## raised again
def f(x):
    try: return x * 2
    except ValueError as error: raise RuntimeError("no good") from error
## errors that values do not cause
def f(x):
    try: return {"relu": F.relu}["relu"](x)
    except (KeyError, AttributeError): return x
## an ExitStack
def f(x):
    with contextlib.ExitStack() as stack:
        stack.enter_context(mg.no_grad())
        return x * 2
## warnings that are ignored
import warnings
def f(x):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return x * 2
""")


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("name", CAUGHT)
def test_a_handled_error_is_a_graph_break(name):
    (warning,) = compare(INDEXING + CAUGHT[name]).warnings
    assert warning.startswith(FILE) and "an op " in warning


@pytest.mark.parametrize("name", NOT_CAUGHT)
def test_a_handler_that_lets_the_error_out_is_traced_once(name):
    static = compare(NOT_CAUGHT[name])
    assert (static.warnings, static.traces) == ([], 1)


@pytest.mark.filterwarnings("error")
def test_errstate_is_part_of_the_program():
    def function(x, y):
        with np.errstate(divide="ignore"):
            a = mg.log(x)
        with np.errstate(divide="raise"):
            return a + mg.log(y)

    (static, runs), one, zero = counted(function), mg.ones([1]), mg.zeros([1])
    assert [static(x, one * 1).item() for x in (one, zero)] == [0, -np.inf]
    with pytest.raises(FloatingPointError):
        static(one, zero)
    assert len(runs) == 1
