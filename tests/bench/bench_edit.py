"""Parse, insert a node after every Relu, and save: from C and Python, beside the peers."""

from __future__ import annotations

import argparse
import compileall
import hashlib
import sys
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import onnx

import generated_models
from harness import (
    ROOT,
    Command,
    format_bytes,
    format_seconds,
    machine,
    measure,
    print_table,
    release_build,
    run_once,
    scratch_folder,
)
from insert_nodes import PEERS
from insert_nodes_python import WAYS

PROGRAM = "tests/bench/insert_nodes"


def fingerprint(path: Path) -> str:
    """A hash of the nodes, in order, and of the weights."""
    graph = onnx.load(path, load_external_data=False).graph
    digest = hashlib.sha256()
    for node in graph.node:
        digest.update(repr((node.name, node.op_type, *node.input, *node.output)).encode())
    for tensor in sorted(graph.initializer, key=lambda tensor: tensor.name):
        digest.update(tensor.name.encode() + tensor.raw_data)
    return digest.hexdigest()


def bytes_moved(command: Command) -> int:
    """The bytes that a command reads and writes. Linux adds them to the shell that waits for it."""
    lines = run_once(["sh", "-c", '"$@" && cat /proc/$$/io', "sh", *command]).stdout.splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(("rchar", "wchar")))


def has_edit(path: Path) -> bool:
    nodes = onnx.load(path).graph.node
    produced = [node.output[0] for node in nodes if node.op_type == "Relu"]
    passed_on = [node.input[0] for node in nodes if node.op_type == "Identity"]
    return bool(produced) and produced == passed_on


def staged_packages(build: Path) -> str:
    """Our packages on this build, compiled as pip would, so that no run has to."""
    sources = ROOT / "lib" / "python"
    packages = run_once([sys.executable, sources / "generate.py", "stage", build]).stdout.strip()
    compileall.compile_dir(sources, quiet=1)
    compileall.compile_dir(packages, quiet=1)
    return packages


def rows(build: Path, source: Path, target: Path, peers: list[str]) -> Iterator[list[str]]:
    here, env = Path(__file__).parent, {"PYTHONPATH": staged_packages(build)}
    tools: dict[str, Command] = {"libonnxgraph": [build / PROGRAM]}
    tools |= {way: [sys.executable, here / "insert_nodes_python.py", way] for way in WAYS}
    tools |= {peer: [sys.executable, here / "insert_nodes.py", peer] for peer in peers}
    ours = None
    for tool, words in tools.items():
        result = measure([*words, source, target], outputs=[target], env=env, patience=10)
        ours = ours or fingerprint(target)
        # Our packages may name the new values otherwise, and the front sorts in its own order.
        if not (has_edit(target) if tool not in peers else fingerprint(target) == ours):
            raise RuntimeError(f"{tool} made another graph of {source}")
        yield [tool, format_seconds(result.seconds), format_bytes(result.peak_bytes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    arguments = parser.parse_args()
    build = release_build(PROGRAM)
    print("; ".join([machine(), *(f"{peer} {version(peer)}" for peer in arguments.peers)]) + "\n")
    with scratch_folder() as folder:
        source, target = generated_models.many_nodes(arguments.nodes), folder / "edited.onnx"
        print_table(["Tool", "Time", "Memory"], rows(build, source, target, arguments.peers))
        moved = bytes_moved([build / PROGRAM, generated_models.external_weights(folder), target])
    print(f"Beside 8 GiB of external data, it reads and writes {format_bytes(moved)}.")


if __name__ == "__main__":
    main()
