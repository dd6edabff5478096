"""The graph as a file: parsing, saving, cutting and joining."""

from __future__ import annotations

import copy
import logging
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import onnxgraph
from onnxgraph import FaultKind

from ..interface._elements import rename_initializer
from ..interface.base_graph import BaseGraph, new_model, read_opsets
from ..interface.base_node import BaseNode, Node
from . import _boundary, _simplify
from .node import OnnxInitializer, OnnxNode, OnnxPlaceHolder, constant_value, operator_name

if TYPE_CHECKING:
    import onnx
    from typing_extensions import Self

_logger = logging.getLogger("auto_optimizer")

_DEFAULT_DOMAIN = {"", "ai.onnx"}
_MOST_INLINE_BYTES = 1.9 * (1 << 30)
_MOST_FAULTS_SHOWN = 20


class OnnxGraph(BaseGraph):
    """A graph that is read from and written to ONNX."""

    _element_types: ClassVar[dict[type, type[BaseNode]]] = {
        onnxgraph.Node: OnnxNode,
        onnxgraph.Tensor: OnnxInitializer,
        onnxgraph.Type: OnnxPlaceHolder,
    }

    @classmethod
    def parse(cls, path_or_bytes: Any, add_name_suffix: bool = False) -> Self:
        """Read a path, a binary file, bytes, a ModelProto or a GraphProto.

        Constant nodes become initializers, and every operator gets a name of its own.
        """
        return cls._from_model(_open(path_or_bytes), add_name_suffix)

    @classmethod
    def _from_model(cls, model: onnxgraph.Model, add_name_suffix: bool = False) -> Self:
        """Take over a model as `parse` would."""
        _lift_constants(model.graph)
        _name_operators(model.graph, add_name_suffix)
        return cls._around(model)

    def save(
        self,
        path: str | os.PathLike[str],
        save_as_external_data: bool = False,
        all_tensors_to_one_file: bool = True,
    ) -> None:
        """Sort, then write. Only a cycle or a repeated name fails, with `RuntimeError`.

        External data goes into `<file name>.data`, or else `<file name>.<tensor>.data` for each.
        """
        model = self._finished_copy()
        damage = (FaultKind.UNDEFINED, FaultKind.REDEFINED)
        if faults := [fault.message for fault in model.check() if fault.kind in damage]:
            more = ["..."] if len(faults) > _MOST_FAULTS_SHOWN else []
            shown = "; ".join(faults[:_MOST_FAULTS_SHOWN] + more)
            warnings.warn(f"{os.fspath(path)} is saved with broken edges: {shown}", stacklevel=2)
        weights = sum(tensor.nbytes for tensor in model.graph.initializers if not tensor.is_sparse)
        if not save_as_external_data and weights <= _MOST_INLINE_BYTES:
            try:
                model.save(path, storage="inline", unchecked=True)
                return
            except onnxgraph.LimitError:
                pass  # The weights of subgraphs and attributes made it too large.
        if not all_tensors_to_one_file:
            model.save(path, storage="external", file_per_tensor=True, unchecked=True)
            return
        data_name = os.path.basename(os.fsdecode(path)) + ".data"
        model.save(path, storage="external", data_name=data_name, unchecked=True)

    def _finished_copy(self) -> onnxgraph.Model:
        """Sort, and return the model without unused imports and stale value_info."""
        self.toposort()
        self._store()
        # With nothing that could be dropped, a large graph need not be copied.
        is_annotated = len(self._body.value_info) or len(self._model.graphs) > 1
        if set(self._model.opsets) <= _DEFAULT_DOMAIN and not is_annotated:
            return self._model
        model = self._model.copy()
        model.prune_opsets()
        model.mend_declarations(keep_outputs=True)
        return model

    def model(self) -> onnx.ModelProto:
        """Sort, and return the model as a message."""
        return self._finished_copy().to_onnx(unchecked=True)

    def proto(self) -> onnx.GraphProto:
        """Sort, and return the graph as a message."""
        return self.model().graph

    @property
    def opset_imports(self) -> list[onnx.OperatorSetIdProto]:
        """The imports. Assigning a later version of the default domain converts the operators."""
        import onnx

        return [onnx.helper.make_opsetid(*each) for each in self._model.opsets.items()]

    @opset_imports.setter
    def opset_imports(self, imports: int | Iterable[Any]) -> None:
        with self._editing() as model, model.transaction():
            for domain, version in read_opsets(imports).items():
                current = model.opsets.get(domain, version)
                if version == current or not self.nodes:
                    model.opsets[domain] = version
                elif version > current and domain in _DEFAULT_DOMAIN:
                    _run_pass(model, "raise-opset", opset=version)
                else:
                    raise RuntimeError(
                        f"cannot convert {domain or 'ai.onnx'} from opset {current} to {version}"
                    )

    def _run_pass(self, name: str, **options: Any) -> list[onnxgraph.Rewrite]:
        with self._editing() as model:
            return _run_pass(model, name, **options)

    def simplify(self, **kwargs: Any) -> Self:
        """Return a simplified copy. It takes the keyword arguments of `onnxsim.simplify`."""
        model = self._finished_copy().copy()
        _simplify.simplify(model, **kwargs)
        return self._from_model(model)

    def infer_shape(self) -> None:
        """Sort, and replace `value_infos` by what inference finds. Inputs and outputs stay."""
        self.toposort()
        try:
            with self._editing() as model, model.transaction():
                model.graph.clear_value_info()
                model.infer_shapes(keep_outputs=True)
        except onnxgraph.GraphError as error:
            raise _inference_error(str(error)) from None

    infershape = infer_shape

    def extract(
        self,
        new_model_save_path: str | os.PathLike[str],
        input_name_list: Iterable[str],
        output_name_list: Iterable[str],
        enable_model_check: bool = True,
    ) -> Self:
        """Write and return what computes the output values from the input values.

        If it needs more than those, that is a validation error or, unchecked, a further input.
        """
        self.toposort()
        self._store()
        inputs, outputs = (
            [name for name in dict.fromkeys(names) if name]
            for names in (input_name_list, output_name_list)
        )
        try:
            model = self._body.extract(
                inputs, outputs, add_inputs=not enable_model_check, keep_initializers=True
            )
        except onnxgraph.NotFoundError as error:
            raise RuntimeError(str(error)) from None
        except onnxgraph.GraphError as error:
            raise _validation_error(str(error)) from None
        part = self._around(model)
        part.toposort()
        if enable_model_check and (faults := model.check()):
            raise _validation_error(faults[0].message)
        part.save(new_model_save_path)
        return part

    def extract_subgraph(
        self,
        start_node_names: Iterable[str] | None = None,
        end_node_names: Iterable[str] | None = None,
        subgraph_path: str | os.PathLike[str] | None = None,
        is_check_subgraph: bool = False,
        input_shape: str | None = None,
        input_dtype: str | None = None,
    ) -> Self:
        """Return a copy of the operators on a path from a start to an end, and save it if asked.

        `input_shape`, such as "a:1,3;b:4", and `input_dtype`, such as "a:int64;b:fp16", declare
        its inputs. `ValueError` for an unknown node or type, or if there is no such path.
        """
        starts, ends = self._operators(start_node_names), self._operators(end_node_names)
        self.toposort()
        self._store()
        try:
            model = self._body.extract_nodes(starts, ends)
        except onnxgraph.GraphError as error:
            raise ValueError(str(error)) from None
        _boundary.override_inputs(model.graph, input_shape, input_dtype)
        for each in [*model.graph.inputs, *model.graph.outputs]:
            if each.kind <= onnxgraph.TypeKind.TENSOR and each.dtype is None:
                each.dtype = "float32"
        part = self._around(model)
        part.toposort()
        if subgraph_path:
            part.save(subgraph_path)
        if is_check_subgraph:
            for fault in model.check():
                _logger.warning("the subgraph fails its check: %s", fault.message)
        return part

    def _operators(self, names: Iterable[str] | None) -> list[onnxgraph.Node] | None:
        items = []
        for name in [names] if isinstance(names, str) and names else names or ():
            node = self.get_node(name, Node)
            if node is None:
                raise ValueError(f"the graph has no operator named {name!r}")
            items.append(node._item)
        return items or None

    @classmethod
    def concat_graph(
        cls,
        graph1: OnnxGraph,
        graph2: OnnxGraph,
        io_map: Iterable[Sequence[str]],
        prefix: str = "pre_",
        graph_name: str | None = None,
    ) -> Self:
        """Return a new graph in which outputs of the first feed inputs of the second.

        If any names clash, all those of the first get the prefix.
        """
        joints = _joints(graph1, graph2, io_map)
        name = graph_name or f"{graph1.name}_{graph2.name}"
        if cls.check_overlapping_names(graph1, graph2, joints):
            graph1 = cls.add_prefix_graph(graph1, prefix)
            joints = [(prefix + output, target) for output, target in joints]
        return cls.connect_graph(graph1, graph2, joints, name)

    @classmethod
    def check_overlapping_names(
        cls, graph1: OnnxGraph, graph2: OnnxGraph, io_map: Iterable[Sequence[str]] | None = None
    ) -> list[tuple[str, list[str]]]:
        """Return the names that both graphs have, for "nodes", "edges" and "initializer"."""
        joined = {target for _, target in io_map or ()}
        first, second = graph1._names(), graph2._names()
        second["edges"] -= joined
        shared = ((kind, sorted(first[kind] & second[kind])) for kind in first)
        return [(kind, names) for kind, names in shared if names]

    def _names(self) -> dict[str, set[str]]:
        body = self._body
        edges = {value for node in body for value in node.inputs + node.outputs}
        edges.update(each.name for each in body.inputs + body.outputs)
        return {
            "nodes": {node.name for node in body} - {""},
            "edges": edges - {""},
            "initializer": {tensor.name for tensor in body.initializers},
        }

    @classmethod
    def add_prefix_graph(
        cls,
        graph: OnnxGraph,
        prefix: str,
        inplace: bool = False,
        name_map: dict[str, str] | None = None,
    ) -> OnnxGraph:
        """Put a prefix on every name of the graph or of a copy. `name_map` receives the changes."""
        result = graph if inplace else copy.deepcopy(graph)
        if name_map is not None:
            name_map.update({n: prefix + n for names in graph._names().values() for n in names})
        with result._editing() as model:
            model.add_prefix(prefix)
        result._contested = {prefix + name for name in result._contested}
        return result

    @classmethod
    def connect_graph(
        cls,
        graph1: OnnxGraph,
        graph2: OnnxGraph,
        io_map: Iterable[Sequence[str]],
        graph_name: str | None = None,
    ) -> Self:
        """Like `concat_graph`, but a name of the second that clashes gets a suffix."""
        joints = _joints(graph1, graph2, io_map)
        for graph in (graph1, graph2):
            graph.update_map()
            graph._store()
        model = onnxgraph.concat(graph1._model, graph2._model, joints)
        if graph_name:
            model.graph.name = graph_name
        return cls._around(model)


def _open(source: Any) -> onnxgraph.Model:
    if isinstance(source, bytes | bytearray | memoryview):
        return onnxgraph.from_bytes(source)
    if not hasattr(source, "SerializeToString"):
        return onnxgraph.load(source)
    if type(source).__name__ == "GraphProto":
        proto = new_model().to_onnx()
        proto.graph.CopyFrom(source)
        source = proto
    return onnxgraph.from_onnx(source)


def _run_pass(model: onnxgraph.Model, name: str, **options: Any) -> list[onnxgraph.Rewrite]:
    """Run a pass, and leave the graph as `parse` would."""
    rewrites = model.run_passes([name], **options)
    if rewrites and not options.get("dry_run"):
        _lift_constants(model.graph)
        _name_operators(model.graph, add_name_suffix=False)
    return rewrites


def _lift_constants(graph: onnxgraph.Graph) -> None:
    for node in graph.get_nodes("Constant"):
        value = constant_value(node)
        if value is not None:
            name = node.outputs[0]
            graph.remove_node(node)
            rename_initializer(graph, graph.add_initializer(name, value), name)


def _name_operators(graph: onnxgraph.Graph, add_name_suffix: bool) -> None:
    nodes = graph.get_nodes()
    names = [node.name for node in nodes]
    if not add_name_suffix and all(names) and len(set(names)) == len(names):
        return
    wanted = [operator_name(node, add_name_suffix) for node in nodes]
    reserved = set(wanted)
    repeats: dict[str, int] = {}
    for node, old, stem in zip(nodes, names, wanted, strict=True):
        name = stem
        if stem in repeats:
            while name in reserved:
                repeats[stem] += 1
                name = f"{stem}_{repeats[stem]}"
            reserved.add(name)
        repeats.setdefault(stem, 0)
        if name != old:
            node.name = name


def _joints(
    graph1: OnnxGraph, graph2: OnnxGraph, io_map: Iterable[Sequence[str]]
) -> list[tuple[str, str]]:
    joints = [(output, target) for output, target in io_map]
    for output, target in joints:
        if output not in graph1._body.outputs:
            raise ValueError(f"{output!r} is not an output of the first graph")
        if target not in graph2._body.inputs:
            raise ValueError(f"{target!r} is not an input of the second graph")
    return joints


def _validation_error(message: str) -> Exception:
    """Return the error that scripts catch, which is onnx's; one without onnx cannot name it."""
    try:
        from onnx.checker import ValidationError
    except ImportError:
        return onnxgraph.GraphError(message)
    return ValidationError(message)


def _inference_error(message: str) -> Exception:
    """Like `_validation_error`."""
    try:
        from onnx.shape_inference import InferenceError
    except ImportError:
        return onnxgraph.GraphError(message)
    return InferenceError(message)
