"""Time `view` and its page in Chromium, on 100,000 nodes and on the models that are named.

It needs selenium, and Debian's chromium, chromium-driver and graphviz.
"""

from __future__ import annotations

import argparse
import statistics
import sys
from pathlib import Path

import onnx

from generated_models import cached, many_nodes
from harness import (
    ROOT,
    format_bytes,
    format_seconds,
    measure,
    print_table,
    release_build,
    run_once,
    scratch_folder,
)

sys.path.append(str(ROOT / "tests" / "python"))
from browser import Browser

PATIENCE = 60


def without_scopes() -> onnx.ModelProto:
    model = onnx.load(many_nodes())
    for index, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}_{index}"
    return model


def open_page(page: Path) -> tuple[float, float]:
    """In a new browser: the seconds until the page is usable, and those of its thread's CPU."""
    browser = Browser()
    try:
        browser.driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
        browser.open(page)
        usable = browser.script("return performance.getEntriesByName('usable')[0].startTime")
        metrics = browser.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        return usable / 1000, next(m["value"] for m in metrics if m["name"] == "TaskDuration")
    finally:
        browser.driver.quit()


def graphviz_time(tool: Path, model: Path, folder: Path) -> str:
    (folder / "graph.dot").write_text(run_once([tool, "dot", model]).stdout)
    try:
        result = run_once(["timeout", PATIENCE, "dot", "-Tsvg", folder / "graph.dot"])
    except RuntimeError:
        return f"Not done in {PATIENCE} s"
    return format_seconds(result.seconds)


def row(tool: Path, model: Path, folder: Path, with_graphviz: bool) -> list[str]:
    page = folder / "page.html"
    written = measure([tool, "view", model, page], 3, [page])
    usable = map(statistics.median, zip(*(open_page(page) for _ in range(3)), strict=True))
    return [
        model.stem,
        format_bytes(page.stat().st_size),
        *map(format_seconds, (written.seconds, written.cpu_seconds, *usable)),
        graphviz_time(tool, model, folder) if with_graphviz else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--graphviz", action="store_true", help="time it on the named models")
    parser.add_argument("--tool", type=Path, help="in place of a release build")
    arguments = parser.parse_args()
    tool = arguments.tool or release_build("lib/cli/onnxgraph") / "lib" / "cli" / "onnxgraph"
    models = [*arguments.models, many_nodes(), cached("nodes_unscoped.onnx", without_scopes)]
    with scratch_folder() as folder:
        print_table(
            ["Model", "Page", "Written", "Its CPU time", "Usable", "Its CPU time", "Graphviz"],
            (row(tool, m, folder, arguments.graphviz and m in arguments.models) for m in models),
        )


if __name__ == "__main__":
    main()
