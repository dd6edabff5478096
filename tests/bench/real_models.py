"""The real models that the benchmarks use, each with inputs at two sizes.

Small ones come from tests/data/models. The others are downloaded from Hugging Face, or exported
from its weights with torch, into the folder that OG_MODEL_CACHE names (default
~/.cache/onnxgraph-bench). Run this file to fetch them all and list them.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import CACHE

Feeds = dict[str, NDArray[Any]]

TEST_MODELS = Path(__file__).resolve().parent.parent / "data" / "models"


@dataclass(frozen=True)
class RealModel:
    """`path()` fetches the file if need be. `feeds(0)` and `feeds(1)` differ in every free size."""

    name: str
    path: Callable[[], Path]
    feeds: Callable[[int], Feeds]


def floats(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def tokens(*shape: int) -> NDArray[np.int64]:
    return np.random.default_rng(shape).integers(1, 100, shape, dtype=np.int64)


def text(size: int, *names: str) -> Feeds:
    ids = tokens(*[(2, 7), (3, 19)][size])
    mask = np.ones_like(ids)
    mask[-1, -2:] = 0
    feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    return {name: feeds[name] for name in ("input_ids", "attention_mask", *names)}


def kokoro_feeds(size: int) -> Feeds:
    return {
        "input_ids": tokens(1, (6, 11)[size]),
        "style": floats(1, 256) / 10,
        "speed": np.ones(1, np.float32),
    }


def piper_feeds(size: int) -> Feeds:
    length = (9, 23)[size]
    return {
        "input": tokens(1, length),
        "input_lengths": np.array([length], np.int64),
        # Both noise scales are 0, so that two runs can be compared.
        "scales": np.array([0, 1, 0], np.float32),
    }


def whisper_feeds(size: int) -> Feeds:
    return {
        "input_features": floats(size + 1, 80, 3000),
        "decoder_input_ids": tokens(size + 1, (4, 9)[size]),
        "decoder_attention_mask": np.ones((size + 1, (4, 9)[size]), np.int64),
    }


def download(repository: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    folder = CACHE / repository.replace("/", "--")
    if not (folder / file).exists():
        hf_hub_download(repository, file, local_dir=folder)
    return folder / file


def as_module(network: Any, run: Callable[[list[Any]], object]) -> Any:
    """A torch module that owns the network, and hands its one argument, a list, to `run`."""
    import torch

    module = type("Model", (torch.nn.Module,), {"forward": lambda _, inputs: run(inputs)})()
    module.network = network
    return module.eval()


def export(name: str, repository: str, kind: str, feeds: Feeds, axes: dict[str, list[str]]) -> Path:
    """Export a transformers model at opset 17; `axes` names each input's leading free axes."""
    path = CACHE / f"{name}.onnx"
    if path.exists():
        return path
    import torch
    import transformers

    network = getattr(transformers, kind).from_pretrained(repository, attn_implementation="eager")
    network.config.use_cache = False

    def logits(inputs: list[Any]) -> object:
        return network(**dict(zip(feeds, inputs, strict=True))).logits

    CACHE.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    torch.onnx.export(
        as_module(network, logits),
        ([torch.from_numpy(array) for array in feeds.values()],),
        str(unfinished),
        input_names=list(feeds),
        output_names=["logits"],
        dynamic_axes={key: dict(enumerate(names)) for key, names in axes.items()},
        opset_version=17,
        dynamo=False,
    )
    return unfinished.replace(path)


def exported(
    name: str, repository: str, kind: str, feeds: Callable[[int], Feeds], **axes: list[str]
) -> RealModel:
    return RealModel(name, lambda: export(name, repository, kind, feeds(1), axes), feeds)


def downloaded(name: str, repository: str, file: str, feeds: Callable[[int], Feeds]) -> RealModel:
    return RealModel(name, partial(download, repository, file), feeds)


def small(file: str) -> RealModel:
    """A test model, whose inputs follow from its declarations."""
    path = TEST_MODELS / f"{file}.onnx"

    def feeds(size: int) -> Feeds:
        import onnx

        result: Feeds = {}
        for value in onnx.load(path, load_external_data=False).graph.input:
            declared = value.type.tensor_type
            shape = [
                dim.dim_value or (2 + size + axis * (5 + 7 * size))
                for axis, dim in enumerate(declared.shape.dim)
            ]
            if declared.elem_type == onnx.TensorProto.FLOAT:
                result[value.name] = floats(*shape)
            elif "mask" in value.name:
                result[value.name] = np.ones(shape, np.int64)
            else:
                result[value.name] = tokens(*shape) if shape else np.array(2 + size, np.int64)
        return result

    return RealModel(f"small {file.removesuffix('.expected')}", lambda: path, feeds)


SMALL = [
    small(file)
    for file in (
        "bert",
        "control_flow",
        "resnest.expected",
        "shiftvit",
        "t2t_vit",
        "tood_int64",
        "vit_dynamo",
        "wav2vec2",
        "wav2vec2_opset17",
    )
]

LARGE = [
    downloaded(
        "all-MiniLM-L6-v2",
        "Xenova/all-MiniLM-L6-v2",
        "onnx/model.onnx",
        lambda size: text(size, "token_type_ids"),
    ),
    downloaded(
        "Kokoro-82M", "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", kokoro_feeds
    ),
    downloaded(
        "Piper",
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        piper_feeds,
    ),
    exported(
        "ResNet-50",
        "microsoft/resnet-50",
        "AutoModelForImageClassification",
        lambda size: {"pixel_values": floats(size + 1, 3, 224, 224)},
        pixel_values=["batch"],
    ),
    exported(
        "ViT-base",
        "google/vit-base-patch16-224",
        "AutoModelForImageClassification",
        lambda size: {"pixel_values": floats(size + 1, 3, 224, 224)},
        pixel_values=["batch"],
    ),
    exported(
        "GPT-2",
        "openai-community/gpt2",
        "AutoModelForCausalLM",
        text,
        input_ids=["batch", "sequence"],
        attention_mask=["batch", "sequence"],
    ),
    exported(
        "Whisper-tiny",
        "openai/whisper-tiny",
        "WhisperForConditionalGeneration",
        whisper_feeds,
        input_features=["batch"],
        decoder_input_ids=["batch", "sequence"],
        decoder_attention_mask=["batch", "sequence"],
    ),
    exported(
        "wav2vec2-base",
        "facebook/wav2vec2-base-960h",
        "AutoModelForCTC",
        lambda size: {"input_values": floats(size + 1, (4000, 6500)[size])},
        input_values=["batch", "samples"],
    ),
]

MODELS = SMALL + LARGE


def select(words: list[str]) -> list[RealModel]:
    """The models whose name holds one of the words, in any case; all of them for no words."""
    return [m for m in MODELS if not words or any(w.lower() in m.name.lower() for w in words)]


if __name__ == "__main__":
    for model in select(sys.argv[1:]):
        print(f"{model.name}\t{model.path()}", flush=True)
