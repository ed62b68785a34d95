"""Passes: functions that take a program's steps, and return fewer that do the same."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from minigrad.jit.ir import Step, Value, literal


def prune(steps: list[Step], results: Iterable[Value | None]) -> list[Step]:
    """Drop the steps that no result depends on. Effects always stay."""
    live, kept = set(results), []
    for step in reversed(steps):
        if step.op.effect or not live.isdisjoint(step.outputs):
            live.update(step.reads)
            kept.append(step)
    return kept[::-1]


def merge(steps: list[Step], apart: Collection[Value]) -> tuple[list[Step], dict[Value, Value]]:
    """Do repeated work once, and say which value stands in for each one that is gone.

    A backward pass must be derived before this: it would add the gradients of a merged value in
    another order, and so round differently. The values in ``apart`` keep their own memory.
    """
    first: dict[tuple[Any, ...], Step] = {}
    same: dict[Value, Value] = {}
    kept = []
    for step in steps:
        inputs = [same.get(x, x) if isinstance(x, Value) else x for x in step.inputs]
        arguments = [*inputs, *step.settings, *step.settings.values()]
        work = (step.op, *[literal(x) or id(x) for x in arguments])
        if step.op.effect:
            if step.reads:  # it may overwrite what earlier steps have read
                first.clear()
        elif not any(y in apart for y in step.outputs):
            if work in first:
                same.update(zip(step.outputs, first[work].outputs, strict=True))
                continue
            first[work] = step
        kept.append(replace(step, inputs=inputs))
    return kept, same
