"""Joining models."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ._lock import holding
from ._model import Model
from ._native import NULL, lib, name_array


def concat(
    first: Model,
    second: Model,
    joints: Mapping[str, str] | Iterable[tuple[str, str]] | None = None,
    *,
    keep_outputs: bool = False,
    share_inputs: bool = False,
) -> Model:
    """Return a new model in which outputs of `first` feed inputs of `second`.

    Args:
        first: Its names win where the two clash.
        second: If its opset differs from that of `first`, the older is raised, or failing that
            the newer is lowered.
        joints: Pairs of an output and the input that it feeds. By default those of equal name,
            or else the only output and the only input.
        keep_outputs: The joined outputs stay outputs too.
        share_inputs: Other inputs that have one name in both become one input.
    """
    outputs, inputs, count = NULL, NULL, 0
    if joints is not None:
        pairs = list(joints.items() if isinstance(joints, Mapping) else joints)
        outputs, count = name_array(output for output, _ in pairs)
        inputs, _ = name_array(name for _, name in pairs)
    flags = lib.OG_CONCAT_KEEP_OUTPUTS if keep_outputs else 0
    flags |= lib.OG_CONCAT_SHARE_INPUTS if share_inputs else 0
    # In a fixed order, so that two threads which join the same pair cannot wait for each other.
    one, other = sorted((first._root, second._root), key=id)
    with holding(one), holding(other):
        return Model._own(lib.og_model_concat(first._c, second._c, outputs, inputs, count, flags))
