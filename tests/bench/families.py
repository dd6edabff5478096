"""Model families as torch networks, with their inputs. exports.py turns them into ONNX files.

Each is the library's own architecture: shallow and narrow with seeded weights, or full.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from real_models import Feeds, floats, tokens

Axes = dict[int, str]


@dataclass(frozen=True)
class Family:
    """`build(full, eager)` makes the network, and `feeds(size, batch, full)` its inputs.

    Sizes 0 and 1 differ in every free size. `run(network, inputs)` gives the outputs by name.
    `axes` holds the free axes of inputs and outputs, by the start of their names; the others have
    the batch alone. `blocks` counts attention blocks in the small and in the full network.
    """

    build: Callable[[bool, bool], Any]
    feeds: Callable[[int, int, bool], Feeds]
    run: Callable[[Any, dict[str, Any]], dict[str, Any]]
    axes: dict[str, Axes] = field(default_factory=dict)
    blocks: tuple[int, int] = (0, 0)

    def free_axes(self, name: str) -> Axes:
        return next((a for start, a in self.axes.items() if name.startswith(start)), {0: "batch"})


def randomized(network: Any) -> Any:
    """Fresh networks have unit norms, zero biases and flat attention, which hide wrong rewrites."""
    import torch

    torch.manual_seed(0)
    for name, tensor in network.state_dict().items():
        if not tensor.is_floating_point():
            continue
        if tensor.dim() > 1:
            tensor.normal_(0, tensor[0].numel() ** -0.5)
        elif "bias" in name or "running_mean" in name:
            tensor.normal_(0, 0.1)
        else:
            tensor.uniform_(0.7, 1.3)
    return network


def from_transformers(kind: str, repository: str, **small: Any) -> Callable[[bool, bool], Any]:
    def build(full: bool, eager: bool) -> Any:
        import torch
        import transformers

        network = getattr(transformers, kind)
        options = {"attn_implementation": "eager"} if eager else {}
        if full:
            return network.from_pretrained(repository, dtype=torch.float32, **options)
        return randomized(network(network.config_class(**small, **options)))

    return build


def from_timm(name: str, **small: Any) -> Callable[[bool, bool], Any]:
    def build(full: bool, eager: bool) -> Any:
        import timm

        timm.layers.set_fused_attn(not eager)
        if full:
            return timm.create_model(name, pretrained=True)
        return randomized(timm.create_model(name.partition(".")[0], num_classes=10, **small))

    return build


def padding_mask(batch: int, length: int, left: bool = False) -> Any:
    """Sample i lacks i + 1 tokens."""
    mask = np.ones((batch, length), np.int64)
    for sample in range(batch):
        mask[sample, max(1, length - 1 - sample) :] = 0
    return mask[:, ::-1].copy() if left else mask


def text_feeds(size: int, batch: int, _full: bool) -> Feeds:
    length = (7, 19)[size]
    return {"input_ids": tokens(batch, length), "attention_mask": padding_mask(batch, length)}


def bert_feeds(size: int, batch: int, full: bool) -> Feeds:
    feeds = text_feeds(size, batch, full)
    return {**feeds, "token_type_ids": feeds["input_ids"] % 2}


def llama_feeds(size: int, batch: int, full: bool) -> Feeds:
    layers, heads, width = (30, 3, 64) if full else (2, 2, 8)
    length, past = ((5, 4), (9, 11))[size]
    mask = padding_mask(batch, past + length, left=True)
    feeds = {
        "input_ids": tokens(batch, length),
        "attention_mask": mask,
        "position_ids": np.maximum(mask.cumsum(1) - 1, 0)[:, past:].copy(),
    }
    cache = floats(layers, 2, batch, heads, past, width)
    for layer in range(layers):
        feeds[f"past_key_values.{layer}.key"] = cache[layer, 0]
        feeds[f"past_key_values.{layer}.value"] = cache[layer, 1]
    return feeds


def t5_feeds(size: int, batch: int, full: bool) -> Feeds:
    return {**text_feeds(size, batch, full), "decoder_input_ids": tokens(batch, (4, 9)[size])}


def whisper_feeds(size: int, batch: int, full: bool) -> Feeds:
    return {
        "input_features": floats(batch, 80, 3000 if full else 60),
        "decoder_input_ids": tokens(batch, (4, 9)[size]),
        "decoder_attention_mask": padding_mask(batch, (4, 9)[size]),
    }


def detr_feeds(size: int, batch: int, _full: bool) -> Feeds:
    height, width = ((96, 128), (160, 192))[size]
    mask = np.ones((batch, height, width), np.int64)
    for sample in range(batch):
        mask[sample, :, max(32, width - 32 * (sample + 1)) :] = 0
    return {"pixel_values": floats(batch, 3, height, width), "pixel_mask": mask}


def square_images(small: int, large: int) -> Callable[[int, int, bool], Feeds]:
    return lambda _size, batch, full: {"images": floats(batch, 3, *[large if full else small] * 2)}


def free_images(size: int, batch: int, full: bool) -> Feeds:
    sides = ((224, 224), (256, 288)) if full else ((64, 64), (96, 128))
    return {"images": floats(batch, 3, *sides[size])}


def fields(*names: str, **options: Any) -> Callable[[Any, dict[str, Any]], dict[str, Any]]:
    def run(network: Any, inputs: dict[str, Any]) -> dict[str, Any]:
        result = network(**inputs, **options)
        return {name: result[name] for name in names}

    return run


def classify(network: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    return {"logits": network(*inputs.values())}


def run_with_cache(network: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    from transformers import DynamicCache

    past = [tensor for name, tensor in inputs.items() if name.startswith("past")]
    others = {name: tensor for name, tensor in inputs.items() if not name.startswith("past")}
    cache = DynamicCache(list(zip(past[::2], past[1::2], strict=True)))
    result = network(**others, past_key_values=cache, use_cache=True)
    outputs = {"logits": result.logits}
    for index, layer in enumerate(result.past_key_values.layers):
        outputs[f"present.{index}.key"] = layer.keys
        outputs[f"present.{index}.value"] = layer.values
    return outputs


def build_detr(full: bool, eager: bool) -> Any:
    from transformers import ResNetConfig

    backbone = ResNetConfig(
        embedding_size=8, hidden_sizes=[16, 16, 32, 32], depths=[1] * 4, out_features=["stage4"]
    )
    return from_transformers(
        "DetrForObjectDetection",
        "facebook/detr-resnet-50",
        backbone_config=backbone,
        num_queries=10,
        **ENCODER_DECODER,
    )(full, eager)


def build_mobilevit(full: bool, eager: bool) -> Any:
    import timm

    network = from_timm("mobilevit_xxs.cvnets_in1k")(full, eager)
    if not full:
        for block in network.modules():
            if isinstance(block, timm.models.mobilevit.MobileVitBlock):
                block.transformer = block.transformer[:1]
    return network


def build_lstm(full: bool, _eager: bool) -> Any:
    from torch import nn

    width = 512 if full else 24
    parts = {
        "embedding": nn.Embedding(128, width),
        "lstm": nn.LSTM(width, width, num_layers=2, batch_first=True, bidirectional=True),
        "head": nn.Linear(2 * width, 5),
    }
    return randomized(nn.ModuleDict(parts))


def run_lstm(network: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    states, (last, _) = network.lstm(network.embedding(inputs["input_ids"]))
    return {"logits": network.head(states), "state": last}


def build_yolo(full: bool, _eager: bool) -> Any:
    from torch import nn

    width = 128 if full else 8

    def down(channels: int) -> Any:
        convolution = nn.Conv2d(channels, width, 3, 2, 1, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.SiLU())

    parts = {
        "stem": nn.Sequential(down(3), down(width), down(width)),
        "down": down(width),
        "up": nn.Upsample(scale_factor=2),
        "merge": nn.Conv2d(2 * width, width, 1),
        "heads": nn.ModuleList(nn.Conv2d(width, 4 * BOX_BINS + 6, 1) for _ in range(2)),
        "expectation": nn.Conv2d(BOX_BINS, 1, 1, bias=False),
    }
    return randomized(nn.ModuleDict(parts))


def run_yolo(network: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    """An anchor-free head on two scales, which decodes box sides from distributions over bins."""
    import torch

    fine = network.stem(inputs["images"])
    coarse = network.down(fine)
    fine = network.merge(torch.cat([network.up(coarse), fine], 1))
    batch = fine.shape[0]
    cells, centres, strides = [], [], []
    for head, features, stride in zip(network.heads, (fine, coarse), (8.0, 16.0), strict=True):
        cells.append(head(features).view(batch, 4 * BOX_BINS + 6, -1))
        steps = [torch.arange(side, dtype=torch.float32) + 0.5 for side in features.shape[2:]]
        rows, columns = torch.meshgrid(*steps, indexing="ij")
        centres.append(torch.stack([columns, rows]).view(2, -1))
        strides.append(torch.full_like(centres[-1][:1], stride))
    bins, classes = torch.cat(cells, 2).split([4 * BOX_BINS, 6], 1)
    shares = bins.view(batch, 4, BOX_BINS, -1).transpose(1, 2).softmax(1)
    before, after = network.expectation(shares).view(batch, 4, -1).chunk(2, 1)
    centre = torch.cat(centres, 1).unsqueeze(0)
    boxes = torch.cat([centre - before, centre + after], 1) * torch.cat(strides, 1)
    return {"predictions": torch.cat([boxes, classes.sigmoid()], 1)}


def build_detector(full: bool, _eager: bool) -> Any:
    from torch import nn
    from torchvision.models import detection
    from torchvision.ops import MultiScaleRoIAlign

    if full:
        return detection.fasterrcnn_mobilenet_v3_large_320_fpn(weights="DEFAULT")
    backbone = nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Conv2d(8, 8, 3, 2, 1))
    backbone.out_channels = 8
    network = detection.FasterRCNN(
        backbone,
        min_size=64,
        max_size=128,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((16, 32),), ((0.5, 1.0, 2.0),)),
        rpn_post_nms_top_n_test=20,
        box_roi_pool=MultiScaleRoIAlign(["0"], 3, 2),
        box_head=detection.faster_rcnn.TwoMLPHead(8 * 3 * 3, 16),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(16, 4),
    )
    return randomized(network)


BOX_BINS = 8
TEXT = {0: "batch", 1: "sequence"}
TARGET = {0: "batch", 1: "target"}
IMAGES = {0: "batch", 2: "height", 3: "width"}
ENCODER = {
    "vocab_size": 128,
    "hidden_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "intermediate_size": 80,
    "max_position_embeddings": 64,
}
ENCODER_DECODER = {"d_model": 48} | {
    f"{side}_{key}": value
    for side in ("encoder", "decoder")
    for key, value in (("layers", 2), ("attention_heads", 6), ("ffn_dim", 80))
}
SPECIAL_TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}

FAMILIES = {
    "llama": Family(
        from_transformers(
            "LlamaForCausalLM",
            "HuggingFaceTB/SmolLM2-135M-Instruct",
            num_key_value_heads=2,
            tie_word_embeddings=True,
            rms_norm_eps=1e-5,
            **ENCODER,
        ),
        llama_feeds,
        run_with_cache,
        {
            "past": {0: "batch", 2: "past"},
            "present": {0: "batch", 2: "total"},
            "attention_mask": {0: "batch", 1: "total"},
            "": TEXT,
        },
        (2, 30),
    ),
    "bert": Family(
        from_transformers("BertModel", "google-bert/bert-base-uncased", **ENCODER),
        bert_feeds,
        fields("last_hidden_state", "pooler_output"),
        {"pooler": {0: "batch"}, "": TEXT},
        (2, 12),
    ),
    "vit": Family(
        from_timm("vit_tiny_patch16_224.augreg_in21k_ft_in1k", img_size=64, embed_dim=48, depth=2),
        square_images(64, 224),
        classify,
        blocks=(2, 12),
    ),
    "distilbert": Family(
        from_transformers(
            "DistilBertModel",
            "distilbert/distilbert-base-uncased",
            vocab_size=128,
            dim=48,
            n_layers=2,
            n_heads=6,
            hidden_dim=80,
        ),
        text_feeds,
        fields("last_hidden_state"),
        {"": TEXT},
        (2, 6),
    ),
    "t5": Family(
        from_transformers(
            "T5ForConditionalGeneration",
            "google-t5/t5-small",
            vocab_size=128,
            d_model=48,
            d_kv=8,
            d_ff=80,
            num_layers=2,
            num_heads=6,
        ),
        t5_feeds,
        fields("logits", use_cache=False),
        {"decoder": TARGET, "logits": TARGET, "": TEXT},
        (6, 18),
    ),
    "swin": Family(
        from_timm(
            "swin_tiny_patch4_window7_224.ms_in1k",
            img_size=64,
            window_size=4,
            embed_dim=24,
            depths=(2, 2),
            num_heads=(2, 4),
        ),
        square_images(64, 224),
        classify,
        blocks=(4, 12),
    ),
    "gpt2": Family(
        from_transformers(
            "GPT2LMHeadModel",
            "openai-community/gpt2",
            vocab_size=128,
            n_positions=64,
            n_embd=48,
            n_layer=2,
            n_head=6,
            **SPECIAL_TOKENS,
        ),
        text_feeds,
        fields("logits", use_cache=False),
        {"": TEXT},
        (2, 12),
    ),
    "resnet18": Family(
        from_timm("resnet18.a1_in1k", channels=(8, 16, 24, 32)),
        free_images,
        classify,
        {"images": IMAGES},
    ),
    "convnext": Family(
        from_timm("convnext_atto.d2_in1k", depths=(1, 1, 2, 1), dims=(8, 16, 24, 32)),
        free_images,
        classify,
        {"images": IMAGES},
    ),
    "lstm": Family(
        build_lstm,
        lambda size, batch, _full: {"input_ids": tokens(batch, (7, 19)[size])},
        run_lstm,
        {"state": {1: "batch"}, "": TEXT},
    ),
    "yolo": Family(
        build_yolo,
        free_images,
        run_yolo,
        {"images": IMAGES, "predictions": {0: "batch", 2: "cells"}},
    ),
    "whisper": Family(
        from_transformers(
            "WhisperForConditionalGeneration",
            "openai/whisper-tiny",
            vocab_size=128,
            max_source_positions=30,
            max_target_positions=64,
            decoder_start_token_id=1,
            **SPECIAL_TOKENS,
            **ENCODER_DECODER,
        ),
        whisper_feeds,
        fields("logits", use_cache=False),
        {"decoder": TARGET, "logits": TARGET},
        (6, 12),
    ),
    "mobilevit": Family(build_mobilevit, square_images(128, 256), classify, blocks=(3, 9)),
    "roberta": Family(
        from_transformers("RobertaModel", "FacebookAI/roberta-base", **ENCODER),
        text_feeds,
        fields("last_hidden_state"),
        {"": TEXT},
        (2, 12),
    ),
    "detr": Family(
        build_detr,
        detr_feeds,
        fields("logits", "pred_boxes"),
        {"pixel_values": IMAGES, "pixel_mask": {0: "batch", 1: "height", 2: "width"}},
        (6, 18),
    ),
    # torchvision's detectors take a list of images, so this one has no batch axis.
    "fasterrcnn": Family(
        build_detector,
        lambda size, _batch, full: {"image": free_images(size, 1, full)["images"][0]},
        lambda network, inputs: dict(network([inputs["image"]])[0]),
        {"image": {1: "height", 2: "width"}, "": {0: "detections"}},
    ),
}
