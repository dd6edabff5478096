#!/usr/bin/env python3
"""Write table.c from the schemas of the onnx and onnxruntime packages.

Run it with the versions in tests/requirements.txt. A test fails while the table is stale.
"""

import json
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

TABLE = Path(__file__).resolve().with_name("table.c")
RUNTIME_DOMAINS = ("", "com.microsoft")
# In the order of enum ogi_type_form.
TYPE_FORMS = (
    "tensor(_)",
    "sparse_tensor(_)",
    "seq(tensor(_))",
    "optional(tensor(_))",
    "optional(seq(tensor(_)))",
    "map(int64,tensor(_))",
    "map(string,tensor(_))",
    "seq(map(int64,tensor(_)))",
    "seq(map(string,tensor(_)))",
)


@dataclass(frozen=True)
class Port:
    name: str
    types: tuple[int, ...]
    group: int
    flags: str


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    is_required: bool
    default: tuple[int | float | str, ...] | None


@dataclass(frozen=True)
class Operator:
    domain: str
    name: str
    since: int
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    attributes: tuple[Attribute, ...]
    least: tuple[int, int]
    flags: str


def identifier(word: str) -> str:
    return re.sub(r"\W", "_", word)


def join_flags(**flags: bool) -> str:
    return " | ".join(name for name, is_set in flags.items() if is_set) or "0"


def type_masks(names: Iterable[str]) -> tuple[int, ...]:
    """Return, for each form of type, a bit for each element type that it may have."""
    masks = [0] * len(TYPE_FORMS)
    for name in names:
        element = re.findall(r"tensor\((\w+)\)", name)[0]
        form = TYPE_FORMS.index(name.replace(f"tensor({element})", "tensor(_)"))
        masks[form] |= 1 << onnx.TensorProto.DataType.Value(element.upper())
    return tuple(masks)


def read_default(proto: onnx.AttributeProto) -> tuple[int | float | str, ...] | None:
    if not proto.type or proto.type == onnx.AttributeProto.TENSOR:
        return None
    value = onnx.helper.get_attribute_value(proto)
    items = value if isinstance(value, list) else [value]
    return tuple(item.decode() if isinstance(item, bytes) else item for item in items)


def read_operator(schema: Any, is_runtime: bool) -> Operator:
    """The two packages spell a few members differently."""
    groups = [constraint.type_param_str for constraint in schema.type_constraints]

    def port(formal: Any) -> Port:
        group = formal.typeStr if is_runtime else formal.type_str
        is_uniform = formal.isHomogeneous if is_runtime else formal.is_homogeneous
        flags = join_flags(
            OPTIONAL=formal.option.name == "Optional", VARIADIC=formal.option.name == "Variadic"
        )
        number = groups.index(group) + 1 if group in groups and is_uniform else 0
        return Port(formal.name, type_masks(formal.types), number, flags)

    def attribute(formal: Any) -> Attribute:
        default = (
            onnx.AttributeProto.FromString(formal._default_value)
            if is_runtime
            else formal.default_value
        )
        kind = onnx.AttributeProto.AttributeType.Name(int(formal.type)).replace("_PROTO", "")
        return Attribute(formal.name, kind, formal.required, read_default(default))

    return Operator(
        schema.domain,
        schema.name,
        schema.since_version,
        tuple(map(port, schema.inputs)),
        tuple(map(port, schema.outputs)),
        tuple(attribute(formal) for _, formal in sorted(schema.attributes.items())),
        (schema.min_input, schema.min_output),
        join_flags(WITHDRAWN=schema.deprecated, RUNTIME=is_runtime),
    )


def read_operators() -> list[Operator]:
    """Return all of ONNX's, and ONNX Runtime's own, sorted as the look-up needs them."""
    found = {
        (schema.domain, schema.name, schema.since_version): (schema, True)
        for schema in get_all_operator_schema()
        if schema.domain in RUNTIME_DOMAINS
    }
    for schema in onnx.defs.get_all_schemas_with_history():
        found[schema.domain, schema.name, schema.since_version] = (schema, False)
    return [read_operator(*found[key]) for key in sorted(found)]


class Pool:
    """An array in C, in which equal runs of rows are stored once."""

    def __init__(self, declaration: str) -> None:
        self.declaration = declaration
        self.rows: list[str] = []
        self.places: dict[Hashable, int] = {}

    def add(self, rows: Sequence[str]) -> int:
        """Return the index of the first of these rows."""
        if tuple(rows) not in self.places:
            self.places[tuple(rows)] = len(self.rows)
            self.rows += rows
        return self.places[tuple(rows)]

    def __str__(self) -> str:
        rows = "".join(f"    {row},\n" for row in self.rows)
        return f"const {self.declaration}[] = {{\n{rows}}};\n"


class Table:
    """Rows refer to each other by index, so that the table needs no relocation when loaded."""

    def __init__(self, operators: Sequence[Operator]) -> None:
        self.words: set[str] = set()
        self.types = Pool("struct ogi_type_set ogi_schema_types")
        self.ports = Pool("struct ogi_formal_port ogi_schema_ports")
        self.attributes = Pool("struct ogi_formal_attr ogi_schema_attrs")
        self.ints = Pool("int64_t ogi_schema_ints")
        self.reals = Pool("double ogi_schema_reals")
        self.texts = Pool("char *const ogi_schema_texts")
        self.operators = Pool("struct og_schema ogi_schemas")
        self.domains = Pool("struct ogi_domain ogi_schema_domains")
        for domain in sorted({operator.domain for operator in operators}):
            own = [operator for operator in operators if operator.domain == domain]
            first = self.operators.add([self.operator(operator) for operator in own])
            newest = max(operator.since for operator in own)
            self.domains.add([f'{{"{domain}", {newest}, {first}, {len(own)}}}'])

    def word(self, name: str) -> str:
        self.words.add(name)
        return f"W({identifier(name)})"

    def port(self, port: Port) -> str:
        types = self.types.add([f"{{{{{', '.join(f'{mask:#x}' for mask in port.types)}}}}}"])
        name = self.word(port.name)
        return f"{{{name}, {types}, {port.group}, {port.flags}}}"

    def attribute(self, attribute: Attribute) -> str:
        pools = {"INT": self.ints, "FLOAT": self.reals, "STRING": self.texts}
        default = attribute.default
        first = pools[attribute.kind.rstrip("S")].add([*map(json.dumps, default)]) if default else 0
        flags = join_flags(REQUIRED=attribute.is_required, DEFAULT=default is not None)
        name = self.word(attribute.name)
        return f"{{{name}, OG_ATTR_{attribute.kind}, {flags}, {first}, {len(default or ())}}}"

    def operator(self, operator: Operator) -> str:
        sides = (operator.inputs, operator.outputs)
        firsts = [self.ports.add([self.port(port) for port in side]) for side in sides]
        attributes = self.attributes.add([*map(self.attribute, operator.attributes)])
        pairs = (firsts, [len(side) for side in sides], operator.least)
        fields = [
            self.word(operator.name),
            operator.since,
            operator.flags,
            *(f"{{{before}, {after}}}" for before, after in pairs),
            attributes,
            len(operator.attributes),
        ]
        return f"{{{', '.join(map(str, fields))}}}"

    def __str__(self) -> str:
        words = sorted(self.words)
        members = "".join(f"    char w_{identifier(word)}[{len(word) + 1}];\n" for word in words)
        texts = "".join(f'    "{word}",\n' for word in words)
        pools = [pool for pool in vars(self).values() if isinstance(pool, Pool)]
        return f"""\
/* Written by generate.py from onnx {onnx.__version__} and onnxruntime {onnxruntime.__version__}. */
// clang-format off
#include "schema/table.h"

#define W(word) offsetof(struct words, w_##word)
#define OPTIONAL OGI_PORT_OPTIONAL
#define VARIADIC OGI_PORT_VARIADIC
#define REQUIRED OGI_ATTR_REQUIRED
#define DEFAULT OGI_ATTR_HAS_DEFAULT
#define WITHDRAWN OGI_SCHEMA_WITHDRAWN
#define RUNTIME OGI_SCHEMA_RUNTIME

static const struct words {{
{members}}} words = {{
{texts}}};

const char *const ogi_schema_words = (const char *)&words;

{chr(10).join(map(str, pools))}
const size_t ogi_schema_domain_count = {len(self.domains.rows)};
"""


def table() -> str:
    """Return the text of table.c."""
    return str(Table(read_operators()))


if __name__ == "__main__":
    TABLE.write_text(table())
