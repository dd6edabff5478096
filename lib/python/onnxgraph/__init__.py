"""Open an ONNX model, edit its graph and save it, leaving the weights on disk.

    model = onnxgraph.load("model.onnx")
    for conv in model.graph.get_nodes("Conv"):
        model.graph.insert_after(conv, model.graph.add_node("Relu"))
    model.save("edited.onnx")

Every object keeps its model alive. One thread uses a model at a time; different models are
independent.
"""

# Handles refer to each other, so their modules do. Function derives from Graph, so it starts.
from ._function import Function

# isort: split
from ._attribute import Attribute, AttributeKind, Attributes
from ._check import Fault, FaultKind
from ._compose import concat
from ._convert import ConversionError, ConversionReport, Misfit
from ._diff import Aspect, Change, Detail, Diff, diff
from ._errors import (
    ArgumentError,
    Error,
    ExistsError,
    FileError,
    FormatError,
    GraphError,
    LimitError,
    MissingFileError,
    NotFoundError,
    RunError,
    UnsupportedError,
)
from ._graph import Graph, ValueFlags
from ._match import Match
from ._model import Model, from_bytes, from_onnx, load
from ._native import get_include, get_library
from ._native import version as _version
from ._node import Node
from ._passes import Note, Pass, PassOption, Report, Rewrite, get_pass, passes
from ._profile import Amount, Cost, Profile
from ._rules import Rules
from ._runtime.calibrate import calibrate
from ._runtime.compare import compare
from ._runtime.results import (
    Calibration,
    Comparison,
    Difference,
    KeptNode,
    NodePair,
    NodeRanges,
    Range,
)
from ._schema import Schema, get_schema, newest_opset
from ._split import Crossing, Part, Split
from ._tensor import Tensor
from ._type import Type, TypeKind
from ._view import Page

__version__ = _version()

__all__ = [
    "Amount",
    "ArgumentError",
    "Aspect",
    "Attribute",
    "AttributeKind",
    "Attributes",
    "Calibration",
    "Change",
    "Comparison",
    "ConversionError",
    "ConversionReport",
    "Cost",
    "Crossing",
    "Detail",
    "Diff",
    "Difference",
    "Error",
    "ExistsError",
    "Fault",
    "FaultKind",
    "FileError",
    "FormatError",
    "Function",
    "Graph",
    "GraphError",
    "KeptNode",
    "LimitError",
    "Match",
    "Misfit",
    "MissingFileError",
    "Model",
    "Node",
    "NodePair",
    "NodeRanges",
    "NotFoundError",
    "Note",
    "Page",
    "Part",
    "Pass",
    "PassOption",
    "Profile",
    "Range",
    "Report",
    "Rewrite",
    "Rules",
    "RunError",
    "Schema",
    "Split",
    "Tensor",
    "Type",
    "TypeKind",
    "UnsupportedError",
    "ValueFlags",
    "calibrate",
    "compare",
    "concat",
    "diff",
    "from_bytes",
    "from_onnx",
    "get_include",
    "get_library",
    "get_pass",
    "get_schema",
    "load",
    "newest_opset",
    "passes",
]

# Tracebacks and pickles name the package, so the private modules are free to change.
for _each in (from_bytes, Error, MissingFileError, *Error.__subclasses__()):
    _each.__module__ = __name__
