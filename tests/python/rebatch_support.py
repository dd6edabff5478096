"""The oracle for rebatching: ONNX Runtime on the old model, once for each old batch."""

import warnings

import numpy as np
import onnx

import onnxgraph
from shape_oracle import dims_of
from support import assert_close, run_model, session


def rebatched(model, size):
    """The new ModelProto, and the report."""
    loaded = onnxgraph.from_onnx(model)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        report = loaded.set_batch(size)
    return loaded.to_onnx(), report


def changed_axes(old, new):
    return [axis for axis, sizes in enumerate(zip(old, new, strict=True)) if len(set(sizes)) > 1]


def assert_maps(model, groups, symbolic=False, tolerance=1e-5):
    """Rebatch for all `groups` of feeds at once, which must give what each group gave alone."""
    old_shapes = {value.name: dims_of(value.type) for value in model.graph.input}
    opened, _ = rebatched(model, "N")
    axes = {
        value.name: changed_axes(old_shapes[value.name], dims_of(value.type))
        for value in opened.graph.input
    }
    feeds = {
        name: np.concatenate([group[name] for group in groups], *axes[name]) if axes[name] else data
        for name, data in groups[0].items()
    }
    size = next(data.shape[axes[name][0]] for name, data in feeds.items() if axes[name])
    result, report = rebatched(model, "N" if symbolic else size)
    onnx.checker.check_model(result, full_check=True)

    old = session(model)
    shared = {name: data for name, data in feeds.items() if not axes[name]}
    alone = zip(*(old.run(None, group | shared) for group in groups), strict=True)
    warned = {note.subject: note.message for note in report.notes if note.kind == "warning"}
    outputs = run_model(result, feeds)
    for value, parts in zip(result.graph.output, alone, strict=True):
        actual = outputs[value.name]
        grown = changed_axes(parts[0].shape, actual.shape)
        if grown:
            assert_close(actual, np.concatenate(parts, *grown), tolerance)
        elif "tells its sizes" not in warned[value.name]:
            assert_close([actual] * len(parts), list(parts), tolerance)
        for declared, found in zip(dims_of(value.type), actual.shape, strict=True):
            assert not isinstance(declared, int) or declared == found
    return result, report
