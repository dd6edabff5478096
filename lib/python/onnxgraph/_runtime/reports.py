"""The results of `compare` and `calibrate` as JSON, for their commands and for the page."""

from __future__ import annotations

import dataclasses
import json
import math
from typing import Any

from .results import Calibration, Comparison, Difference, NodePair, NodeRanges


def _encode_difference(difference: Difference) -> dict[str, Any]:
    keys = "absolute", "relative", "cosine", "spectral", "mismatch"
    return {key: getattr(difference, key) for key in keys}


def _encode_node(node: NodeRanges) -> dict[str, Any]:
    inputs, outputs = ([*map(dataclasses.asdict, side)] for side in (node.inputs, node.outputs))
    return {"node": node.name, "op": node.op_type, "inputs": inputs, "outputs": outputs}


def _as_json(item: Any) -> Any:
    """JSON has no infinity and no NaN."""
    if isinstance(item, dict):
        return {key: _as_json(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return [_as_json(value) for value in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item


def _encode_pair(pair: NodePair) -> dict[str, Any]:
    sides = {"first": _encode_node(pair.first), "second": _encode_node(pair.second)}
    return sides | _encode_difference(pair.difference)


def _encode_comparison(result: Comparison) -> dict[str, Any]:
    return {
        "command": "compare",
        "agrees": result.agrees,
        "tolerance": result.tolerance,
        "sample": result.sample,
        "random_inputs": result.random_inputs,
        "outputs": [
            {"name": name, "agrees": name not in result.failing, **_encode_difference(each)}
            for name, each in result.items()
        ],
        "parting": result.parting and _encode_pair(result.parting),
        "nodes": [_encode_pair(pair) for pair in result.nodes],
    }


def _encode_calibration(result: Calibration) -> dict[str, Any]:
    kept = {
        each.node.name: {"reason": each.reason, "message": each.message} for each in result.kept
    }
    return {
        "command": "calibrate",
        "succeeds": result.succeeds,
        "tolerance": result.tolerance,
        "half_weights": result.half_weights,
        "trials": result.trials,
        "random_inputs": result.random_inputs,
        "outputs": [
            {"name": name, **_encode_difference(each)} for name, each in result.outputs.items()
        ],
        "keep": result.keep_nodes,
        "nodes": [{**_encode_node(node), "kept": kept.get(node.name)} for node in result.nodes],
    }


def report_json(result: Comparison | Calibration) -> str:
    if isinstance(result, Comparison):
        report = _encode_comparison(result)
    elif isinstance(result, Calibration):
        report = _encode_calibration(result)
    else:
        raise TypeError(f"expected a Comparison or a Calibration, not {type(result).__name__}")
    return json.dumps(_as_json(report), allow_nan=False)
