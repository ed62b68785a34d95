"""What ``import paddle`` finds in a Python that was started after ``minigrad.install_as``."""

import sys

import minigrad

if __name__ == "paddle":
    del sys.modules[__name__]
    minigrad.install_as(__name__)
