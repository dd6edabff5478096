"""How far `calibrate` takes models that plain float16 harms.

Each model is calibrated on its first sample, converted with the list, and compared with the
original on that sample and on two that calibration did not see. Waveforms go by their spectra.
"""

from __future__ import annotations

import argparse
import json
import runpy
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import real_models
from harness import CACHE, ROOT, print_table, release_build, scratch_folder
from real_models import Feeds

SPECTRAL_TOLERANCE = 0.05
LEAST_HALF_WEIGHTS = 0.8
LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"
PHONEMES = ["θˈæŋk juː.", "həlˈoʊ wˈɜːld.", "ɡʊd mˈɔːɹnɪŋ."]
SENTENCES = [
    "The ferry leaves at seven, unless the fog is too thick to see the harbour wall.",
    "def area(radius):\n    return 3.14159 * radius ** 2\n",
    "Why does bread go stale faster in the fridge than on the table?",
]


def kokoro_samples() -> list[Feeds]:
    """The voice is random. Most such blare, with peaks in the hundreds; this one peaks at 2."""
    voice = np.random.default_rng(13).standard_normal((1, 256), np.float32) / 10
    file = real_models.download("onnx-community/Kokoro-82M-v1.0-ONNX", "tokenizer.json")
    ids = json.loads(file.read_text("utf-8"))["model"]["vocab"]
    rows = ([0, *(ids[sound] for sound in text), 0] for text in PHONEMES)
    return [
        real_models.kokoro_feeds(0) | {"input_ids": np.array([row]), "style": voice} for row in rows
    ]


def piper_samples() -> list[Feeds]:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json"
    file = real_models.download("rhasspy/piper-voices", voice)
    ids = json.loads(file.read_text("utf-8"))["phoneme_id_map"]
    rows = ([ids[sound][0] for sound in "_".join(f"^{text}$")] for text in PHONEMES)
    return [
        real_models.piper_feeds(0)
        | {"input": np.array([row]), "input_lengths": np.array([len(row)])}
        for row in rows
    ]


def llama_samples() -> list[Feeds]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(real_models.download(LLAMA, "tokenizer.json")))
    rows = (np.array([tokenizer.encode(text).ids]) for text in SENTENCES)
    return [{"input_ids": row, "attention_mask": np.ones_like(row)} for row in rows]


def six_layer_llama() -> Path:
    """The first six layers of a pretrained model, with its last norm and its head."""
    path = CACHE / "llama-six-layers.onnx"
    if not path.exists():
        import torch
        import transformers

        network = transformers.LlamaForCausalLM.from_pretrained(
            LLAMA, num_hidden_layers=6, dtype=torch.float32, use_cache=False
        )
        feeds = llama_samples()[0]
        torch.onnx.export(
            real_models.as_module(network, lambda inputs: network(*inputs).logits),
            ([torch.from_numpy(array) for array in feeds.values()],),
            str(path.with_suffix(".part")),
            input_names=list(feeds),
            output_names=["logits"],
            dynamic_axes={name: {0: "batch", 1: "sequence"} for name in feeds},
            opset_version=17,
            dynamo=False,
        )
        path.with_suffix(".part").replace(path)
    return path


@dataclass(frozen=True)
class Case:
    path: Callable[[], Path]
    samples: Callable[[], list[Feeds]]
    judging: tuple[str, ...]


_BY_SPECTRUM = "--spectrum", f"--tolerance={SPECTRAL_TOLERANCE}"
CASES = {
    "llama": Case(six_layer_llama, llama_samples, ("--tolerance=0.02",)),
    "piper": Case(real_models.select(["Piper"])[0].path, piper_samples, _BY_SPECTRUM),
    "kokoro": Case(real_models.select(["Kokoro"])[0].path, kokoro_samples, _BY_SPECTRUM),
}


def report(*command: object) -> Any:
    """Exit status 1 is an answer, and comes with a report."""
    done = subprocess.run([*map(str, command), "--json"], stdout=subprocess.PIPE, check=False)
    return json.loads(done.stdout)


def error(result: Any) -> str:
    (output,) = result["outputs"]
    figure = output["relative"] if output["spectral"] is None else output["spectral"]
    return output["mismatch"] or ("infinite" if figure is None else f"{figure:.2g}")


def write_samples(case: Case, folder: Path) -> list[str]:
    options = []
    for index, sample in enumerate(case.samples()):
        np.savez(folder / f"{index}.npz", **sample)
        options.append(f"--inputs={folder / f'{index}.npz'}")
    return options


def calibrated(
    tool: Path, case: Case, options: list[str], folder: Path
) -> tuple[list[object], bool]:
    """Return the cells of a row, and whether the list meets its goals on its own sample."""
    seen, *unseen = write_samples(case, folder)
    source, half, keep = case.path(), folder / "half.onnx", folder / "keep.cfg"
    convert = tool, "optimize", source, half, "--passes=to-float16", *options
    report(*convert)
    before = error(report(tool, "compare", source, half, seen, *case.judging))
    found = report(tool, "calibrate", source, seen, *case.judging, *options, f"--keep-file={keep}")
    if not found["succeeds"]:
        return [before, "no list", found["trials"], "", "", ""], False
    report(*convert, f"--keep-nodes-file={keep}")
    after = [
        report(tool, "compare", source, half, *each, *case.judging) for each in ([seen], unseen)
    ]
    kept, share = f"{len(found['keep'])} of {len(found['nodes'])}", found["half_weights"]
    cells = [before, kept, found["trials"], f"{share:.1%}", *map(error, after)]
    return cells, after[0]["agrees"] and share >= LEAST_HALF_WEIGHTS


def noise(tool: Path, folder: Path) -> str:
    """How far Kokoro's own spectrum moves when its voice changes in the last bit."""
    case, nudged = CASES["kokoro"], folder / "nudged.onnx"
    voice = case.samples()[0]["style"]
    np.save(folder / "voice.npy", np.nextafter(voice, 2 * voice))
    edit = tool, "edit", case.path(), nudged, f"--set-constant=style=@{folder / 'voice.npy'}"
    subprocess.run(edit, check=True)
    compare = tool, "compare", case.path(), nudged, *case.judging
    return ", ".join(error(report(*compare, option)) for option in write_samples(case, folder))


def rebuilt_attention(tool: Path, folder: Path) -> tuple[str, bool]:
    """The pass needs fixed shapes, so each sample gets a model of its own."""
    case, rebuilt = CASES["kokoro"], folder / "rebuilt.onnx"
    results = []
    for sample, option in zip(case.samples(), write_samples(case, folder), strict=True):
        shape = f"--input-shape=input_ids=1,{sample['input_ids'].size}"
        report(tool, "simplify", case.path(), rebuilt, shape)
        if not report(tool, "optimize", rebuilt, rebuilt, "--passes=rebuild-attention")["rewrites"]:
            return "not applied", False
        results.append(report(tool, "compare", case.path(), rebuilt, option, *case.judging))
    return ", ".join(map(error, results)), all(each["agrees"] for each in results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(CASES)} and attention")
    parser.add_argument("--convert-all", action="store_true", help="keep nothing by structure")
    parser.add_argument("--build", type=Path, help="a build folder, in place of a release build")
    arguments = parser.parse_args()
    names = arguments.names or [*CASES, "attention"]
    build = arguments.build or release_build()
    runpy.run_path(str(ROOT / "lib" / "python" / "generate.py"))["stage"](build)
    tool, options = build / "lib" / "cli" / "onnxgraph", ["--convert-all"] * arguments.convert_all

    rows, verdicts = [], []
    for name in names:
        with scratch_folder() as folder:
            if name == "attention":
                errors, holds = rebuilt_attention(tool, folder)
                print(f"rebuild-attention on Kokoro: {errors}; its noise: {noise(tool, folder)}\n")
            else:
                cells, holds = calibrated(tool, CASES[name], options, folder)
                rows.append([name, *cells])
        verdicts.append(holds)
    print_table(["Model", "No list", "Kept", "Trials", "In float16", "Seen", "Unseen"], rows)
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
