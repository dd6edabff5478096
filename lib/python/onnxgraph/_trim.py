"""Giving back the memory of what was removed from a model, once no object can reach it."""

from __future__ import annotations

import gc

from ._native import Pointer, check, ffi, lib

_HANDLES = {ffi.typeof(f"og_{kind} *") for kind in ("graph", "node", "attr", "tensor", "type")}
_MATCH = ffi.typeof("og_match *")
_FROZEN_AT_IMPORT = gc.get_freeze_count()


def trim(root: Pointer) -> None:
    """Trim a model, whose lock the caller holds.

    It is rare, so the objects that refer to the model are looked for now, rather than tracked.
    """
    if gc.get_freeze_count() > _FROZEN_AT_IMPORT:  # Frozen objects would not be found.
        return
    kept = []
    for holder in gc.get_referrers(root):
        pointer = holder.get("_c") if isinstance(holder, dict) else getattr(holder, "_c", None)
        kind = ffi.typeof(pointer) if isinstance(pointer, ffi.CData) else None
        if kind in _HANDLES:
            kept.append(pointer)
        elif kind == _MATCH:
            count = lib.og_match_node_count(pointer)
            kept += [lib.og_match_nth_node(pointer, index) for index in range(count)]
    check(lib.og_model_trim(root, kept, len(kept)))
