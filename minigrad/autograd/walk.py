"""The backward walk: visit each node after all of its users, and pass gradients along."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import Any, TypeAlias

from minigrad._base.variable import Variable
from minigrad.autograd.graph import Edge, Edges, Node
from minigrad.autograd.observer import observed_vjp

Route: TypeAlias = dict[Node, Edges]  # the nodes to visit, in order, each with the edges to follow
Sums: TypeAlias = dict[Node, list[Any]]  # for each output of a node: its gradient so far, or None


def backward_order(roots: Sequence[Node], since: int = 0) -> list[Node]:
    """List the nodes behind the roots, each after all of its users. Skip those before ``since``."""
    users = dict.fromkeys(roots, 0)
    stack = list(users)
    while stack:
        for node, _ in stack.pop().edges.values():
            if node in users:
                users[node] += 1
            elif node.time >= since:
                users[node] = 1
                stack.append(node)
    order = [node for node in dict.fromkeys(roots) if users[node] == 0]
    for user in order:  # the list grows as nodes become ready: breadth first
        for node, _ in user.edges.values():
            if node in users:
                users[node] -= 1
                if users[node] == 0:
                    order.append(node)
    return order


def walk(
    route: Route,
    seeds: Iterable[tuple[Edge, Variable]],
    wanted: Container[Node],
    retain_graph: bool,
) -> Sums:
    """Send the seeds back along the route, and return the gradients of the wanted nodes."""
    sums: Sums = {}
    found: Sums = {}
    for edge, seed in seeds:
        _send(sums, edge, seed)
    for node, edges in route.items():
        grads = sums.pop(node, None)  # complete, since all of its users came before
        if grads and node.hooks:
            _run_hooks(node, grads)
        if grads and node in wanted:
            found[node] = grads
        if grads and edges:
            node.check()
            shares = observed_vjp(node, grads, edges)
            for i, edge in edges.items():
                if shares[i] is not None:
                    _send(sums, edge, shares[i]._unbroadcast(node.inputs[i]))
            if not retain_graph:
                node.free()
    return found


def _send(sums: Sums, edge: Edge, g: Variable) -> None:
    """Add one more share to the gradient of an output."""
    node, i = edge
    grads = sums.get(node)
    if grads is None:
        grads = sums[node] = [None] * len(node.outputs)
    grads[i] = g if grads[i] is None else grads[i] + g


def _run_hooks(node: Node, grads: list[Any]) -> None:
    """Let each hook see its output's gradient, and replace it."""
    for i, hooks in list((node.hooks or {}).items()):
        for hook in list(hooks.values()):
            if grads[i] is not None:
                grads[i] = hook(grads[i])
