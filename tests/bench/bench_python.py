"""The edit of bench_edit.py from Python: `onnxgraph` and its front, beside onnx and onnx-ir."""

from __future__ import annotations

import compileall
import sys
from importlib.metadata import version
from pathlib import Path

import onnx

import generated_models
from harness import (
    MIB,
    ROOT,
    Result,
    format_bytes,
    format_ratio,
    format_seconds,
    machine,
    measure,
    print_table,
    release_build,
    run_once,
    scratch_folder,
)
from insert_nodes_python import WAYS

HEAVY, SMALL, LARGE = "1 GiB of weights, 1,280 nodes", "100,000 nodes", "1,000,000 nodes"
PEERS = ["onnx", "onnx-ir"]


def run_tool(tool: str, source: Path, target: Path, packages: str) -> Result:
    """Measure one tool, and check that it put an Identity after every Relu."""
    script = Path(__file__).with_name(f"insert_nodes{'_python' if tool in WAYS else ''}.py")
    command = [sys.executable, script, tool, source, target]
    result = measure(command, outputs=[target], env={"PYTHONPATH": packages}, patience=10)
    nodes = onnx.load(target).graph.node
    produced = [node.output[0] for node in nodes if node.op_type == "Relu"]
    passed_on = [node.input[0] for node in nodes if node.op_type == "Identity"]
    if not produced or produced != passed_on:
        raise RuntimeError(f"{tool} did not make the edit on {source}")
    return result


def main() -> None:
    build = release_build()
    stage = [sys.executable, ROOT / "lib" / "python" / "generate.py", "stage", build]
    packages = run_once(stage).stdout.strip()
    # As pip would, so that no run has to compile the sources.
    compileall.compile_dir(ROOT / "lib" / "python", quiet=1)
    compileall.compile_dir(packages, quiet=1)
    works = {
        HEAVY: (generated_models.heavy_weights(), [*WAYS, *PEERS]),
        SMALL: (generated_models.many_nodes(), [*WAYS, *PEERS]),
        LARGE: (generated_models.many_nodes(1_000_000), [*WAYS]),
    }
    with scratch_folder() as folder:
        results = {
            work: {tool: run_tool(tool, source, folder / "out.onnx", packages) for tool in tools}
            for work, (source, tools) in works.items()
        }

    print("; ".join([machine(), *(f"{peer} {version(peer)}" for peer in PEERS)]) + "\n")
    rows = []
    for work, tools in results.items():
        for tool, result in tools.items():
            times = map(format_seconds, (result.seconds, result.cpu_seconds))
            ratio = format_ratio(result.seconds, tools["onnxgraph"].seconds)
            label = work if tool == "onnxgraph" else ""
            rows.append([label, tool, *times, format_bytes(result.peak_bytes), ratio])
    print_table(["Model", "Package", "Time", "CPU time", "Peak memory", "Time over ours"], rows)

    def lead(work: str, peer: str) -> float:
        return results[work][peer].seconds / results[work]["onnxgraph"].seconds

    resident = results[HEAVY]["onnxgraph"].peak_bytes / MIB
    growth = {way: results[LARGE][way].seconds / results[SMALL][way].seconds for way in WAYS}
    floors = [
        ("1 GiB: times faster than `onnx`", lead(HEAVY, "onnx"), 8),
        ("100,000 nodes: times faster than `onnx-ir`", lead(SMALL, "onnx-ir"), 5),
    ]
    ceilings = [
        ("1 GiB: MiB resident", resident, 100),
        *((f"Ten times the nodes, `{way}`: time grows by", growth[way], 13) for way in WAYS),
    ]
    print_table(
        ["Figure", "Measured", "Target", "Met"],
        [[n, f"{v:.3g}", f"at least {t}", "yes" if v >= t else "no"] for n, v, t in floors]
        + [[n, f"{v:.3g}", f"at most {t}", "yes" if v <= t else "no"] for n, v, t in ceilings],
    )


if __name__ == "__main__":
    main()
