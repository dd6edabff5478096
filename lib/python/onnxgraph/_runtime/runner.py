"""Run a model in ONNX Runtime a piece at a time, so that memory does not follow its size."""

from __future__ import annotations

import math
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from .._arrays import parse_dtype
from .._errors import GraphError, RunError
from .._model import Model
from .._node import Node
from . import rounding
from .feeds import Sample
from .store import Store

try:
    import onnxruntime
except ImportError as error:
    raise ImportError("this needs onnxruntime: pip install 'onnxgraph[compare]'") from error

Values = dict[str, Any]

# What a piece may hold in weights and watched values. One node may need more.
PIECE_BYTES = 256 << 20


class Step(NamedTuple):
    """A node of the main graph. Its inputs include what its subgraphs read from outside."""

    name: str
    op_type: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


def _step(node: Node) -> Step:
    captures = (name for graph in rounding.subgraphs(node) for name in graph.captures)
    inputs = tuple(filter(None, dict.fromkeys([*node.inputs, *captures])))
    outputs = tuple(filter(None, node.outputs))
    return Step(node.name or "".join(outputs[:1]), node.op_type, inputs, outputs)


def _has_inside(node: Node) -> bool:
    return node.function is not None or any(rounding.subgraphs(node))


class Runner:
    """A model, ready to run with its half precision really rounded. `title` names it in errors."""

    def __init__(self, model: Model, title: str) -> None:
        self.model, self.title = model, title
        self._work = model.copy()
        graph = self._work.graph
        try:
            graph.sort()
            graph.prune()
            self.steps = [_step(node) for node in graph if not node.is_op("Constant")]
            if self._work.functions:
                self._work.run_passes(["inline-functions"])
            self._typed = self._work.copy()
            self._typed.infer_shapes(lenient=True)
            rounding.seed_random_nodes(self._work)
            self.half_types = rounding.round_at_every_node(self._work, self._typed)
            graph.sort()
        except GraphError as error:
            raise GraphError(f"{title}: {error}") from None
        self.types = rounding.tensor_types(self._typed.graph)
        self.output_names = list(dict.fromkeys(each.name for each in graph.outputs))
        self._last_read = {name: at for at, step in enumerate(self.steps) for name in step.inputs}
        self._last_read |= dict.fromkeys(self.output_names, len(self.steps))

    @property
    def rounded_nodes(self) -> set[str]:
        """The names of the steps that have a half value, at a port or inside."""
        graph = self.model.graph
        return {
            step.name
            for step in self.steps
            if any(self.types.get(name) in self.half_types for name in step.inputs + step.outputs)
            or ((node := graph.get_prev_node(step.outputs[0])) and _has_inside(node))
        }

    def constant_bytes(self, value: str) -> int:
        """Return the size of a constant, or 0 for any other value."""
        constant = self._typed.graph.get_constant(value)
        return 0 if constant is None else constant.nbytes

    def constant(self, value: str) -> Any:
        """Return the data of a constant or of an input's default, or None."""
        graph = self.model.graph
        tensor = graph.initializers.get(value) or graph.get_constant(value)
        return None if tensor is None else tensor.numpy()

    def outputs(
        self, samples: Sequence[Sample], advance: Callable[[float], None]
    ) -> Iterator[Values]:
        """Give the model's outputs for each sample."""
        for _, is_last, values in self._run(samples, False, advance):
            if is_last:
                yield {name: values[name] for name in self.output_names}

    def trace(
        self, samples: Sequence[Sample], advance: Callable[[float], None]
    ) -> Iterator[tuple[str, Any]]:
        """Give each input and computed value by name. With one sample, they come in order."""
        for sample in samples:
            yield from self._feeds(sample).items()
        for steps, _, values in self._run(samples, True, advance):
            for step in steps:
                for name in step.outputs:
                    yield name, values.pop(name)

    def _feeds(self, sample: Sample) -> Values:
        """The values for this model's inputs. A float16 model takes the same numbers, rounded."""
        feeds = {}
        for name, value in sample.values.items():
            if name in self._work.graph.inputs:
                dtype = self.types.get(name)
                with np.errstate(over="ignore"):
                    feeds[name] = value.astype(parse_dtype(dtype), copy=False) if dtype else value
        return feeds

    def _run(
        self, samples: Sequence[Sample], watch: bool, advance: Callable[[float], None]
    ) -> Iterator[tuple[list[Step], bool, Values]]:
        """For each piece and sample: the piece's steps, whether it is the last, and its results."""
        with Store(PIECE_BYTES) as store:
            live: dict[str, str | None] = {}
            for index, sample in enumerate(samples):
                for name, value in self._feeds(sample).items():
                    store[index, name], live[name] = value, self.types.get(name)
            sizes = self._sizes(samples) if watch else {}
            start, largest, is_last = 0, 1 << 20, False
            while not is_last:
                end = self._end_of_piece(start, sizes if watch else None, largest)
                steps, is_last = self.steps[start:end], end == len(self.steps)
                made = [name for step in steps for name in step.outputs]
                lasting = [name for name in made if self._last_read.get(name, -1) >= end]
                read = {name for step in steps for name in step.inputs}
                wanted = made if watch else lasting
                if is_last:
                    read.update(self.output_names)
                    wanted = list(dict.fromkeys([*wanted, *self.output_names]))
                inputs = {name: dtype for name, dtype in live.items() if name in read}
                piece = _Piece(self, inputs, [name for name in wanted if name not in inputs])
                for index, sample in enumerate(samples):
                    values = piece.run({name: store[index, name] for name in inputs}, sample)
                    for name in inputs:
                        if self._last_read[name] < end:
                            store.discard((index, name))
                    for name in () if is_last else lasting:
                        store[index, name], live[name] = values[name], values[name].dtype.name
                    for name in wanted:
                        if name not in sizes:
                            largest = max(largest, getattr(values[name], "nbytes", 0))
                    advance(max(len(steps), 1) / max(len(self.steps), 1) / len(samples))
                    yield steps, is_last, values
                    del values
                del piece
                start = end

    def _sizes(self, samples: Sequence[Sample]) -> dict[str, int]:
        """The bytes of each value for the largest sample, where inference can tell."""
        feeds = self._feeds(max(samples, key=Sample.count_bytes))
        sized = self._typed.copy()
        for name, value in feeds.items():
            if self.types.get(name):
                sized.graph.inputs[name].shape = value.shape
        with suppress(GraphError):
            sized.infer_shapes(refresh=True, lenient=True)
        sizes = {}
        for each in (*sized.graph.value_info, *sized.graph.outputs):
            shape: list[Any] | None = each.shape
            if shape is not None and all(isinstance(size, int) for size in shape):
                sizes[each.name] = math.prod(shape) * (each.dtype.itemsize if each.dtype else 4)
        return sizes

    def _end_of_piece(self, start: int, sizes: dict[str, int] | None, unknown_size: int) -> int:
        """A piece ends when it is full, and only tensors cross to the next."""
        load, earliest = 0, start + 1
        for at in range(start, len(self.steps)):
            step = self.steps[at]
            # A half weight is there in both precisions.
            load += sum(map(self.constant_bytes, step.inputs)) * (3 if self.half_types else 1)
            if sizes is not None:
                load += sum(sizes.get(name, unknown_size) for name in step.outputs)
            if load > PIECE_BYTES and at >= earliest:
                return at
            for name in step.outputs:
                if not self.types.get(name):
                    earliest = max(earliest, self._last_read.get(name, 0) + 1)
        return len(self.steps)


def _is_native(dtype: str | None) -> bool:
    """Whether ONNX Runtime takes and gives arrays of the type. The others travel as float32."""
    return not dtype or parse_dtype(dtype).isbuiltin == 1


class _Piece:
    """A session that computes some values of a model from others."""

    def __init__(self, runner: Runner, inputs: dict[str, str | None], outputs: list[str]) -> None:
        self._runner = runner
        self._inputs = {name: name for name in inputs}
        self._outputs = {name: name for name in outputs}
        if not outputs:
            return
        whole = runner._work.graph
        model = whole.extract(inputs, outputs)
        graph = model.graph
        for name, dtype in inputs.items():
            if name not in whole.inputs:
                graph.inputs[name].dtype = dtype
            if not _is_native(dtype):
                declared = graph.inputs[name]
                declared.name = self._inputs[name] = graph.new_value_name(f"{name}_as_float32")
                declared.dtype = "float32"
                rounding.add_cast(graph, declared.name, name, str(dtype))
        for name in outputs:
            if not _is_native(runner.types.get(name)):
                self._outputs[name] = graph.new_value_name(f"{name}_as_float32")
                rounding.add_cast(graph, name, self._outputs[name], "float32")
                graph.outputs.remove(name)
                graph.add_output(self._outputs[name], "float32")

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        # An arena would keep all that a piece ever needed for as long as one of its values lives.
        options.enable_cpu_mem_arena = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.disable_prepacking", "1")
        # A file, unlike bytes, may pass 2 GiB. The runtime maps its data, so it has to stay.
        self._folder = tempfile.TemporaryDirectory(prefix="onnxgraph-")
        path = os.path.join(self._folder.name, "piece.onnx")
        model.save(path, storage="external")
        with self._explained(None, path):
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def __del__(self) -> None:
        self._session = None
        if hasattr(self, "_folder"):
            self._folder.cleanup()

    def run(self, values: Values, sample: Sample) -> Values:
        """Return the inputs together with the outputs."""
        if not self._outputs:
            return values
        feeds = {
            port: values[name] if port == name else values[name].astype(np.float32)
            for name, port in self._inputs.items()
        }
        with self._explained(sample):
            results = self._session.run(list(self._outputs.values()), feeds)
        for (name, port), result in zip(self._outputs.items(), results, strict=True):
            is_native = port == name
            values[name] = (
                result if is_native else result.astype(parse_dtype(self._runner.types[name]))
            )
        return values

    @contextmanager
    def _explained(self, sample: Sample | None, path: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The runtime's exceptions have no base of their own.
            said = " ".join(str(error).replace(f"Load model from {path} failed:", "").split())
            title = self._runner.title
            if sample is None:
                raise RunError(f"ONNX Runtime cannot load {title}: {said}") from error
            raise RunError(sample.explain_refusal(title, said)) from error
