"""The families of families.py, exported as users do: default settings, both torch exporters.

An export is named FAMILY-EXPORTER-ATTENTION-AXES, such as bert-dynamo-default-dynamic:

    EXPORTER    script (dynamo=False) or dynamo
    ATTENTION   default (the library's choice) or eager; only default where there is none
    AXES        dynamic, or batch1, where every size is fixed

A further -full names the pretrained model in place of a small one. Files are cached in the folder
that OG_MODEL_CACHE names. Beside NAME.onnx, NAME.0.npz and NAME.1.npz hold inputs: at two sizes
for a dynamic export; at batch 1 and at batch 3 for a fixed one.
"""

from __future__ import annotations

import argparse
import itertools
import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from families import FAMILIES
from harness import CACHE, scratch_folder
from real_models import Feeds, as_module


@dataclass(frozen=True)
class Export:
    """Only `path()` needs torch, and only until the file is cached."""

    family: str
    exporter: str = "script"
    attention: str = "default"
    axes: str = "dynamic"
    full: bool = False

    @property
    def name(self) -> str:
        return f"{self.family}-{self.exporter}-{self.attention}-{self.axes}{'-full' * self.full}"

    @property
    def attention_blocks(self) -> int:
        return FAMILIES[self.family].blocks[self.full]

    def feeds(self, size: int = 0, batch: int | None = None) -> Feeds:
        """Inputs at size 0 or 1, padded differently in each sample. A fixed export takes size 0."""
        batch = batch or (2 + size if self.axes == "dynamic" else 1)
        return FAMILIES[self.family].feeds(size, batch, self.full)

    def path(self) -> Path:
        path = CACHE / f"{self.name}.onnx"
        if not path.exists():
            with scratch_folder() as folder:
                self._export(folder / path.name)
                second = self.feeds(1) if self.axes == "dynamic" else self.feeds(0, 3)
                for index, feeds in enumerate((self.feeds(), second)):
                    np.savez(folder / f"{self.name}.{index}.npz", **feeds)
                # The model comes last, as the sign that all is there.
                for file in sorted(folder.iterdir(), key=lambda file: file.name == path.name):
                    file.replace(CACHE / file.name)
        return path

    def _export(self, path: Path) -> None:
        import torch

        family = FAMILIES[self.family]
        network = family.build(self.full, self.attention == "eager").eval()
        inputs = {name: torch.from_numpy(array) for name, array in self.feeds().items()}
        with torch.no_grad():
            outputs = list(family.run(network, inputs))
        module = as_module(
            network,
            lambda tensors: tuple(
                family.run(network, dict(zip(inputs, tensors, strict=True))).values()
            ),
        )
        options: dict[str, object] = {}
        if self.axes == "dynamic" and self.exporter == "dynamo":
            options["dynamic_shapes"] = ([family.free_axes(name) for name in inputs],)
        elif self.axes == "dynamic":
            options["dynamic_axes"] = {name: family.free_axes(name) for name in [*inputs, *outputs]}
        torch.onnx.export(
            module,
            (list(inputs.values()),),
            str(path),
            input_names=list(inputs),
            output_names=outputs,
            dynamo=self.exporter == "dynamo",
            **options,
        )


def select(patterns: list[str], full: bool = False) -> list[Export]:
    """The exports whose name fits one of the shell patterns, in the patterns' order; or all."""
    every = [
        Export(family, exporter, attention, axes, full)
        for exporter, family, attention, axes in itertools.product(
            ("script", "dynamo"), FAMILIES, ("default", "eager"), ("dynamic", "batch1")
        )
        if attention == "default" or FAMILIES[family].blocks[full]
    ]
    fitting = (e for pattern in patterns or ["*"] for e in every if fnmatchcase(e.name, pattern))
    return list(dict.fromkeys(fitting))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", help="names to export, such as 'bert-*'")
    parser.add_argument("--full", action="store_true", help="export the pretrained models")
    arguments = parser.parse_args()
    failures = 0
    for export in select(arguments.patterns, arguments.full):
        try:
            print(f"{export.name}\t{export.path()}", flush=True)
        except Exception as error:  # Some networks defeat an exporter; the others still count.
            failures += 1
            print(f"{export.name}\tfailed: {error!r}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
