"""The wheel, built from the checkout and used outside it."""

import os
import sys
import zipfile
from pathlib import Path

import pytest

from support import MODELS, ROOT, run

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
ENVIRONMENT["PATH"] = os.path.dirname(sys.executable) + os.pathsep + ENVIRONMENT["PATH"]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index"]
SCRIPT = """
import sys
sys.modules["onnx"] = sys.modules["onnxruntime"] = None
import auto_optimizer, onnxgraph
assert onnxgraph.__file__.startswith(sys.argv[2]), onnxgraph.__file__
graph = auto_optimizer.OnnxGraph.parse(sys.argv[1])
graph.insert_node(graph.nodes[0].name, graph.add_node("added", "Identity"))
graph.save("out.onnx")
assert not onnxgraph.load("out.onnx").check()
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """As it would be published: built, then repaired."""
    folder = tmp_path_factory.mktemp("wheel")
    # Optimizing would only make the test slow.
    quick = ["--no-build-isolation", "--config-settings=setup-args=-Dbuildtype=plain"]
    run(*PIP, "wheel", *OFFLINE, *quick, "-w", folder, ROOT, env=ENVIRONMENT, timeout=900)
    (built,) = folder.glob("onnxgraph-*-py3-none-linux*.whl")
    run(sys.executable, "-m", "auditwheel", "repair", "-w", folder, built, env=ENVIRONMENT)
    (repaired,) = folder.glob("onnxgraph-*-py3-none-manylinux*.whl")
    return repaired


@pytest.fixture(scope="module")
def site(wheel):
    folder = wheel.parent / "site"
    run(*PIP, "install", *OFFLINE, "--target", folder, wheel, env=ENVIRONMENT)
    return folder


def test_the_wheel_holds_no_stray_file_and_no_other_library(wheel):
    files = zipfile.ZipFile(wheel).namelist()
    assert sum(name.endswith("/py.typed") for name in files) == 2
    assert not [name for name in files if name.endswith((".pyc", ".a", ".pc", ".cmake"))]
    assert not [name for name in files if ".data/data/" in name]
    assert [name for name in files if ".so" in name] == ["_onnxgraph/libonnxgraph.so.1"]


def test_the_wheel_has_a_notice_for_all_that_is_linked_in(wheel):
    archive = zipfile.ZipFile(wheel)
    texts = [archive.read(name) for name in archive.namelist() if ".dist-info/licenses/" in name]
    notices = b"".join(texts).decode().lower()
    for name in {folder.name for folder in ROOT.glob("subprojects/packagefiles/*")} - {"cmocka"}:
        assert name in notices
    assert "mingw-w64" in notices and "winpthreads" in notices


def test_the_wheel_carries_the_library_and_the_command(site, tmp_path):
    environment = ENVIRONMENT | {"PYTHONPATH": str(site)}
    run(sys.executable, "-c", SCRIPT, MODELS / "bert.onnx", site, env=environment, cwd=tmp_path)
    command = site / "bin" / "onnxgraph"
    assert "added" in run(command, "print", tmp_path / "out.onnx").stdout
    assert "--keep-file" in run(command, "calibrate", "--help", env=environment).stdout


def test_a_c_program_needs_nothing_but_the_wheel(site, tmp_path):
    ask = "import onnxgraph as og; print(og.get_include(), og.get_library(), sep='\\n')"
    answer = run(sys.executable, "-c", ask, env=ENVIRONMENT | {"PYTHONPATH": str(site)}).stdout
    include, library = map(Path, answer.splitlines())
    assert include.is_relative_to(site) and library.is_relative_to(site)
    client, source = tmp_path / "client", ROOT / "tests" / "embedding" / "client.c"
    run("cc", f"-I{include}", source, library, f"-Wl,-rpath,{library.parent}", "-o", client)
    run(client, MODELS / "shiftvit.onnx", tmp_path / "out.onnx", env={})
    assert "added" in run(site / "bin" / "onnxgraph", "print", tmp_path / "out.onnx").stdout
