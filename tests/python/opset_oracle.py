"""Judges a change of opset by ONNX's node tests, its checker and ONNX Runtime."""

import copy
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import numpy_helper

from shape_oracle import as_array, node_tests
from support import run_model

# For each opset, the share of the tests above it that must come out right.
TARGETS = {17: 0.90, 13: 0.85, 11: 0.75}
PLAIN_TYPES = {np.dtype(code) for code in "?bBhHiIlLefd"}


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    opset: int
    feeds: dict
    outputs: list
    rtol: float
    atol: float

    def is_met_by(self, model):
        """Whether ONNX Runtime gives the recorded outputs. It raises if it cannot run the model."""
        outputs = run_model(model, self.feeds).values()
        return all(map(self.agrees, outputs, self.outputs))

    def agrees(self, actual, expected):
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return False
        if expected.dtype.kind != "f":
            return np.array_equal(actual, expected)
        # A sum that nearly cancels keeps the rounding of its terms.
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        atol = max(self.atol, 4 * float(np.finfo(expected.dtype).eps) * largest)
        return np.allclose(actual, expected, self.rtol, atol, equal_nan=True)


def as_case(test):
    """The test with its int64 operands made constant; None unless it is on plain tensors."""
    inputs, outputs = ([as_array(value) for value in side] for side in test.data_sets[0])
    opsets = [entry.version for entry in test.model.opset_import if entry.domain in ("", "ai.onnx")]
    if not opsets or any(
        each is None or each.dtype not in PLAIN_TYPES for each in inputs + outputs
    ):
        return None
    model, feeds = copy.deepcopy(test.model), {}
    for index, (value, data) in enumerate(zip(list(model.graph.input), inputs, strict=True)):
        if index and data.dtype == np.int64:
            model.graph.initializer.append(numpy_helper.from_array(data, value.name))
            model.graph.input.remove(value)
            model.ir_version = max(model.ir_version, 4)
        else:
            feeds[value.name] = data
    return Case(test.name, model, opsets[0], feeds, outputs, test.rtol, test.atol)


def runtime_gets_right(case):
    try:
        return case.is_met_by(case.model)
    except Exception:  # ONNX Runtime's errors have no common base.
        return False


def cases():
    found = (as_case(test) for test in node_tests() if "expanded" not in test.name)
    return [case for case in found if case and runtime_gets_right(case)]


def judge(case, convert, opset):
    """The verdict, and the error if there was one. `convert` raises to refuse."""
    stage = "refused"
    try:
        result = convert(case.model, opset)
        stage = "invalid"
        onnx.checker.check_model(result, full_check=True)
        assert [entry.version for entry in result.opset_import if entry.domain == ""] == [opset]
        stage = "does not run"
        return "right" if case.is_met_by(result) else "wrong", ""
    except Exception as error:
        return stage, str(error)


def score(all_cases, convert, opset):
    """For each verdict, the tests above `opset` that get it, with their errors."""
    verdicts = defaultdict(dict)
    for case in all_cases:
        if case.opset > opset:
            verdict, error = judge(case, convert, opset)
            verdicts[verdict][case.name] = error
    return verdicts
