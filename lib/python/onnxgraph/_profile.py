"""What a model costs."""

from __future__ import annotations

from dataclasses import dataclass

from . import _node
from ._lock import interruptible
from ._native import Pointer, checked, decode, decode_optional, lib


@dataclass(frozen=True)
class Amount:
    """A count that may depend on the input sizes, or be known in part.

    Attributes:
        known: A number, or a formula such as "768*batch*sequence".
        unknown: How many items could not be counted. Unless it is 0, `known` is a lower bound.
    """

    known: int | str
    unknown: int = 0

    def __int__(self) -> int:
        """Return the number. `ValueError` for a formula, or if anything is unknown."""
        if self.unknown or isinstance(self.known, str):
            raise ValueError(f"{self} is not a number")
        return self.known

    def __str__(self) -> str:
        return f"{self.known} + ?" if self.unknown else str(self.known)


@dataclass(frozen=True)
class Cost:
    """The cost of a node, an operator, a layer or a model.

    Attributes:
        name: The node's label, the operator, or the layer's path.
        node: The node, if it is the cost of one.
        layer: The path of the innermost layer around this node or layer, if there is one.
        node_count: How many nodes of the main graph it sums.
        macs: Multiply-accumulates of convolutions, products, recurrent layers and attention.
        parameter_bytes: Each constant counts once, for the first node that reads it.
        activation_bytes: The nodes' outputs, unless they are computed from constants alone.
        reason: For a node of which something is unknown, why.
    """

    name: str
    node: _node.Node | None
    layer: str | None
    node_count: int
    macs: Amount
    parameter_bytes: Amount
    activation_bytes: Amount
    reason: str | None


@dataclass(frozen=True)
class Profile:
    """The costs of a model, as it was when they were counted.

    Attributes:
        total: The sum over all nodes.
        peak: The most bytes of inputs and activations that are live at once.
        nodes: In the order in which they run.
        operators: By name, which is `domain::Op` outside the default domain.
        layers: By path. Each precedes and includes the layers within it.
    """

    total: Cost
    peak: Amount
    nodes: tuple[Cost, ...]
    operators: dict[str, Cost]
    layers: dict[str, Cost]


def read_amount(amount: Pointer) -> Amount:
    """Copy an og_amount."""
    return Amount(decode(amount.formula) if amount.formula else amount.number, amount.unknown)


def read_cost(cost: Pointer, root: Pointer) -> Cost:
    """Copy an og_cost of the model `root`."""
    return Cost(
        decode(cost.name),
        _node.Node._optional(cost.node, root),
        decode(cost.layer.name) if cost.layer else None,
        cost.node_count,
        read_amount(cost.macs),
        read_amount(cost.parameter_bytes),
        read_amount(cost.activation_bytes),
        decode_optional(cost.reason),
    )


def profile(root: Pointer) -> Profile:
    """Count the costs of a model, whose lock the caller holds."""

    def read_all(grouping: int) -> tuple[Cost, ...]:
        indices = range(lib.og_profile_count(pointer, grouping))
        return tuple(read_cost(lib.og_profile_cost(pointer, grouping, i), root) for i in indices)

    with interruptible(root):
        pointer = checked(lib.og_model_profile(root))
    try:
        return Profile(
            read_cost(lib.og_profile_total(pointer), root),
            read_amount(lib.og_profile_peak(pointer)),
            read_all(lib.OG_BY_NODE),
            {cost.name: cost for cost in read_all(lib.OG_BY_OPERATOR)},
            {cost.name: cost for cost in read_all(lib.OG_BY_LAYER)},
        )
    finally:
        lib.og_profile_free(pointer)
