"""Profile and split every export of exports.py, with torch and ONNX Runtime as the judges."""

from __future__ import annotations

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from exports import Export, select
from families import FAMILIES
from harness import print_table, release_build, scratch_folder


def report(tool: Path, *arguments: object) -> Any:
    words = [str(word) for word in (tool, *arguments, "--json")]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)


def run_model(path: Path, values: dict[str, Any]) -> dict[str, Any]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options)
    results = session.run(None, {each.name: values[each.name] for each in session.get_inputs()})
    return dict(zip((each.name for each in session.get_outputs()), results, strict=True))


def torch_macs(export: Export) -> int:
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    torch.set_num_threads(1)
    torch.backends.mkldnn.enabled = False  # The counter does not see into its fused kernels.
    family = FAMILIES[export.family]
    network = family.build(export.full, export.attention == "eager").eval()
    inputs = {name: torch.from_numpy(array) for name, array in export.feeds().items()}
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        family.run(network, inputs)
    return int(counter.get_total_flops()) // 2


def profile_row(tool: Path, export: Export) -> list[object]:
    feeds = export.feeds().items()
    shapes = [f"--input-shape={name}={list(array.shape)}".replace(" ", "") for name, array in feeds]
    macs, expected = report(tool, "profile", export.path(), *shapes)["macs"], torch_macs(export)
    return [export.name, macs, expected, "unknown" if macs is None else f"{macs / expected:.4f}"]


def split_row(tool: Path, export: Export, count: int) -> list[object]:
    path, values = export.path(), dict(export.feeds())
    expected = run_model(path, values)
    with scratch_folder() as folder:
        parts = report(tool, "split", path, folder / "p.onnx", "--parts", count)["parts"]
        for part in parts:
            onnx.checker.check_model(part["file"], full_check=True)
            values |= run_model(part["file"], values)
        size = sum(file.stat().st_size for file in folder.iterdir())
    whole = sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))
    tied = sum(weight["bytes"] for part in parts for weight in part["tied"])
    weights = [part["parameter_bytes"] for part in parts]
    return [
        export.name,
        all(np.array_equal(values[name], expected[name]) for name in expected),
        f"{max(weights) * count / sum(weights):.2f}",
        f"{(size - tied) / whole - 1:+.2%}",
        f"{tied / whole:.2%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["profile", "split"])
    parser.add_argument("patterns", nargs="*", help="names of exports, such as 'bert-*'")
    parser.add_argument("--full", action="store_true", help="take the pretrained models")
    parser.add_argument("--parts", type=int, default=3)
    parser.add_argument("--tool", type=Path, help="a built command, in place of a release build")
    arguments = parser.parse_intermixed_args()
    tool = arguments.tool or release_build("lib/cli/onnxgraph") / "lib/cli/onnxgraph"
    exports = select(arguments.patterns, arguments.full)
    if arguments.job == "profile":
        header = ["Export", "MACs", "By torch", "Ratio"]
        print_table(header, (profile_row(tool, export) for export in exports))
    else:
        header = ["Export", "Same bits", "Largest part / mean", "Growth, untied", "Tied"]
        print_table(header, (split_row(tool, export, arguments.parts) for export in exports))


if __name__ == "__main__":
    main()
