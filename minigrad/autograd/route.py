"""Choose the route of a walk: the order of the nodes, and the edges that are worth following."""

from __future__ import annotations

from collections.abc import Container, Sequence, Set
from typing import TYPE_CHECKING

from minigrad.autograd.graph import Edge
from minigrad.autograd.walk import Route, backward_order, walk

if TYPE_CHECKING:
    from minigrad.tensor import Tensor


def plan_route(starts: Sequence[tuple[Edge, Tensor]], sort: bool, since: int = 0) -> Route:
    """Follow every edge: breadth first or, if ``sort`` is set, from the latest use to the first."""
    order = backward_order([node for (node, _), _ in starts], since)
    if not sort:
        return {node: node.edges for node in order}
    order.sort(key=lambda node: node.time, reverse=True)  # valid: a node is made after its inputs
    return {node: dict(reversed(node.edges.items())) for node in order}


def gradients(
    seeds: Sequence[tuple[Edge, Tensor]],
    wanted: Set[Edge],
    retain_graph: bool,
    sort: bool = False,
    blocked: Container[Edge] = (),
) -> dict[Edge, Tensor]:
    """Walk only the edges that lead to a wanted one without passing a blocked one."""
    route = plan_route(seeds, sort, since=min((node.time for node, _ in wanted), default=0))
    for node in reversed(list(route)):
        route[node] = {
            i: edge
            for i, edge in route[node].items()
            if edge not in blocked and (edge in wanted or route.get(edge[0]))
        }
    found = walk(route, seeds, {node for node, _ in wanted}, retain_graph)
    reached = {(node, i): found[node][i] for node, i in wanted if node in found}
    return {edge: g for edge, g in reached.items() if g is not None}
