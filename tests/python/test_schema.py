"""The checked-in schema is that of the onnx and onnxruntime packages."""

import runpy

from onnx import defs
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

import onnxgraph
from support import ROOT


def test_the_table_is_current():
    generator = runpy.run_path(str(ROOT / "lib" / "schema" / "generate.py"))
    is_current = generator["TABLE"].read_text() == generator["table"]()
    assert is_current, "run lib/schema/generate.py"


def assert_alike(ours, theirs):
    assert (ours.op_type, ours.domain) == (theirs.name, theirs.domain)
    assert ours.since == theirs.since_version
    assert ours.inputs == tuple(port.name for port in theirs.inputs)
    assert ours.outputs == tuple(port.name for port in theirs.outputs)
    assert ours.attrs == {name: int(each.type) for name, each in theirs.attributes.items()}


def test_every_version_of_every_operator_reads_back_as_onnx_has_it():
    schemas = defs.get_all_schemas_with_history()
    assert len(schemas) > 600
    for theirs in schemas:
        ours = onnxgraph.get_schema(theirs.name, theirs.since_version, domain=theirs.domain)
        assert (ours is None) == theirs.deprecated
        if ours:
            assert ours.is_standard
            assert_alike(ours, theirs)
    assert onnxgraph.newest_opset() == defs.onnx_opset_version()


def test_the_operators_of_onnx_runtime_read_back():
    schemas = [each for each in get_all_operator_schema() if each.domain == "com.microsoft"]
    assert len(schemas) > 100
    for theirs in schemas:
        ours = onnxgraph.get_schema(theirs.name, domain="com.microsoft")
        assert not ours.is_standard
        assert_alike(ours, theirs)
    assert not onnxgraph.get_schema("SimplifiedLayerNormalization").is_standard


def test_a_node_has_the_schema_of_its_opset():
    model = onnxgraph.Model(opset=12)
    node = model.graph.add_node("Squeeze")
    assert node.schema == onnxgraph.get_schema("Squeeze", 11) and "axes" in node.schema.attrs
    model.opsets[""] = 13
    assert node.schema.inputs == ("data", "axes")
    assert model.graph.add_node("Gelu").schema is None
    assert onnxgraph.get_schema("Warp", domain="acme") is None
    assert onnxgraph.newest_opset("acme") == 0
