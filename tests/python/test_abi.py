"""Exports match the headers, and nothing in tests/abi/ has changed. Additions are free."""

import os
import re
import sys

import numpy as np
import onnx
import pytest

from support import LIBRARY, MODELS, ROOT, TOOL, assert_close, run, run_model

BASELINE = ROOT / "tests" / "abi"
FIRST_HEADER = BASELINE / "onnxgraph-1.0.h"
sys.path.append(str(BASELINE))

import record  # noqa: E402


def declared():
    return set(record.prototypes())


def symbols(library, *options):
    lines = run("nm", "--extern-only", "--format=posix", *options, library).stdout.splitlines()
    return {line.split()[0] for line in lines if len(line.split()) > 1 and line.split()[1] != "A"}


def test_the_shared_library_exports_what_the_headers_declare_with_versions(tmp_path):
    exported = symbols(LIBRARY, "--dynamic", "--defined-only")
    versions = dict(name.split("@@") for name in exported)
    assert set(versions) == declared(), "a new function belongs in lib/onnxgraph.map"
    assert all(version.startswith("ONNXGRAPH_1.") for version in versions.values())
    assert exported == symbols(record.link_outline(tmp_path), "--dynamic", "--defined-only")


def test_the_static_library_exports_what_the_headers_declare():
    assert symbols(LIBRARY.with_suffix(".a"), "--defined-only") == declared()


def test_the_library_cannot_print_exit_or_install_a_handler():
    imported = {
        name.partition("@")[0] for name in symbols(LIBRARY, "--dynamic", "--undefined-only")
    }
    assert "free" in imported
    forbidden = "abort exit _exit __assert_fail stdout stderr printf puts perror signal sigaction"
    assert not imported & set(forbidden.split())


def test_each_function_that_1_0_lacks_says_since_when():
    text = "".join(path.read_text() for path in record.INCLUDE.glob("onnxgraph/*.h"))
    dated = set(re.findall(r"@since 1\.\d+\s*\*/\nOG_API [^;(]*\b(og_\w+)\(", text))
    assert dated == declared() - set(record.prototypes(FIRST_HEADER))


def test_the_umbrella_header_includes_all_others():
    folder = record.INCLUDE / "onnxgraph"
    included = re.findall(r"#include <onnxgraph/(.*)>", (folder / "onnxgraph.h").read_text())
    assert {*included, "onnxgraph.h"} == {path.name for path in folder.glob("*.h")}


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    if sys.maxsize < 2**32:
        pytest.skip("the baseline is of a 64-bit build")
    folder = tmp_path_factory.mktemp("abi")
    record.record_abi(folder)
    return folder


@pytest.fixture(scope="module")
def first_script(tmp_path_factory):
    script = tmp_path_factory.mktemp("script") / "onnxgraph.map"
    script.write_text("ONNXGRAPH_1.0 { global: og_*; local: *; };")
    return script


@pytest.fixture(scope="module", params=["1.0", "baseline"])
def released(request, first_script):
    """The record of a release. That of 1.0 is made from its headers, so no update can change it."""
    if request.param == "baseline":
        return BASELINE
    record.record_abi(first_script.parent, FIRST_HEADER, first_script)
    return first_script.parent


def test_a_client_built_against_1_0_runs_on_this_library(first_script, tmp_path):
    client, output = tmp_path / "client", tmp_path / "out.onnx"
    old_library = record.link_outline(tmp_path, FIRST_HEADER, first_script)
    # So that the loader has to find every function of 1.0, in its version.
    names = ", ".join(record.prototypes(FIRST_HEADER))
    (tmp_path / "all.c").write_text(f'#include "{FIRST_HEADER}"\nvoid *all[] = {{{names}}};')
    run("cc", BASELINE / "client-1.0.c", tmp_path / "all.c", old_library, "-o", client)

    environment = os.environ | {"LD_LIBRARY_PATH": str(LIBRARY.parent)}
    version = run(client, MODELS / "shiftvit.onnx", output, env=environment).stdout
    assert run(TOOL, "--version").stdout == f"onnxgraph {version}"
    operators = {node.op_type for node in onnx.load(output).graph.node}
    assert "ReduceMean" in operators and not operators & {"GlobalAveragePool", "Seven"}
    assert (tmp_path / "weights.bin").stat().st_size > 300_000
    (logits,) = run_model(output, np.load(MODELS / "shiftvit.input.npy")).values()
    assert_close(logits, np.load(MODELS / "shiftvit.output.npy"))


def abidiff(old, new):
    options = ["--no-added-syms", "--suppressions", BASELINE / "growth.abignore"]
    return run("abidiff", *options, old, new, check=False)


def test_functions_and_types_keep_their_abi(released, current):
    result = abidiff(released / "libonnxgraph.abi", current / "libonnxgraph.abi")
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_record_has_the_signature_of_every_function(current):
    described = re.findall(r"elf-symbol-id='(og_\w+)", (current / "libonnxgraph.abi").read_text())
    assert set(described) == declared()


def test_constants_and_struct_members_keep_their_values(released, current):
    old, new = ((folder / "values.txt").read_text().splitlines() for folder in (released, current))
    assert "OG_ERROR_MEMORY = 2" in old
    assert not set(old) - set(new)


@pytest.mark.parametrize(
    ("pattern", "formerly", "compatible"),
    [
        pytest.param("og_version", "og_gone", False, id="a function was removed"),
        pytest.param(
            r"(<function-decl name='og_model_save' .*\n).*\n",
            r"\1",
            False,
            id="a parameter was added",
        ),
        pytest.param(
            r"<elf-symbol name='og_version' .*\n|<function-decl name='og_version' (.*\n){3}",
            "",
            True,
            id="a function was added",
        ),
        pytest.param(
            r"(name='og_parse_options' size-in-bits=)'\d+'((?:.*\n){4})(?s:.*?)(</class-decl>)",
            r"\1'64'\2\3",
            True,
            id="options were added",
        ),
    ],
)
def test_the_check_tells_breaks_from_growth(current, tmp_path, pattern, formerly, compatible):
    text, changes = re.subn(pattern, formerly, (current / "libonnxgraph.abi").read_text())
    assert changes
    (tmp_path / "old.abi").write_text(text)
    result = abidiff(tmp_path / "old.abi", current / "libonnxgraph.abi")
    assert result.returncode in ((0,) if compatible else (4, 12)), result.stdout + result.stderr
