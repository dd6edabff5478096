"""The wheel, built from the checkout and used outside it."""

import os
import sys
import zipfile

from support import MODELS, ROOT, run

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


def test_the_wheel_carries_the_library_and_the_command(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PATH"] = os.path.dirname(sys.executable) + os.pathsep + environment["PATH"]
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    # Optimizing would only make the test slow.
    quick = ["--no-build-isolation", "--config-settings=setup-args=-Dbuildtype=plain"]
    run(*pip, "wheel", *offline, *quick, "-w", tmp_path, ROOT, env=environment, timeout=900)
    (wheel,) = tmp_path.glob("onnxgraph-*-py3-none-linux*.whl")
    files = zipfile.ZipFile(wheel).namelist()
    assert sum(name.endswith("/py.typed") for name in files) == 2
    assert not [name for name in files if name.endswith((".pyc", ".h", ".a", ".pc"))]

    site = tmp_path / "site"
    run(*pip, "install", *offline, "--target", site, wheel, env=environment)
    environment["PYTHONPATH"] = str(site)
    run(sys.executable, "-c", SCRIPT, MODELS / "bert.onnx", site, env=environment, cwd=tmp_path)
    command = site / "bin" / "onnxgraph"
    assert "added" in run(command, "print", tmp_path / "out.onnx").stdout
    assert "--keep-file" in run(command, "calibrate", "--help", env=environment).stdout
    needed = run("readelf", "--dynamic", command, site / "_onnxgraph" / "libonnxgraph.so").stdout
    assert "jansson" not in needed and "nanopb" not in needed
