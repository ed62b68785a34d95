"""The simulator's two ways to pause a thread."""

import pytest

from minigrad_kernels.sim import threads


@pytest.fixture(params=["Greenlets", "Generators"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(threads, "choose", getattr(threads, request.param))
