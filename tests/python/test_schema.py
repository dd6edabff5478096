"""The checked-in schema is that of the onnx and onnxruntime packages."""

import runpy

from onnx import defs

from onnxgraph._native import decode, encode, lib
from support import ROOT


def test_the_table_is_current():
    generator = runpy.run_path(str(ROOT / "lib" / "schema" / "generate.py"))
    is_current = generator["TABLE"].read_text() == generator["table"]()
    assert is_current, "run lib/schema/generate.py"


def names(getter, *arguments):
    found = []
    while name := getter(*arguments, len(found)):
        found.append(decode(name))
    return found


def test_every_version_of_every_operator_reads_back_as_onnx_has_it():
    schemas = defs.get_all_schemas_with_history()
    assert len(schemas) > 600
    for theirs in schemas:
        ours = lib.og_schema_find(encode(theirs.domain), encode(theirs.name), theirs.since_version)
        assert bool(ours) != theirs.deprecated
        if theirs.deprecated:
            continue
        assert lib.og_schema_since(ours) == theirs.since_version
        assert lib.og_schema_is_standard(ours)
        for side, ports in enumerate([theirs.inputs, theirs.outputs]):
            assert names(lib.og_schema_port_name, ours, side) == [port.name for port in ports]
        assert names(lib.og_schema_attr_name, ours) == sorted(theirs.attributes)
        for name, attribute in theirs.attributes.items():
            assert lib.og_schema_attr_kind(ours, encode(name)) == int(attribute.type)
    assert lib.og_newest_opset(b"") == defs.onnx_opset_version()
