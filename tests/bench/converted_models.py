"""Models that scikit-learn's converter, and ONNX Runtime's quantizers and optimizer, write."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx

Feeds = dict[str, Any]


def estimators() -> dict[str, Any]:
    """Those whose names end in "Regressor" or "R" learn numbers, and the others classes."""
    from sklearn import (
        cluster,
        decomposition,
        ensemble,
        feature_selection,
        impute,
        linear_model,
        naive_bayes,
        neighbors,
        neural_network,
        preprocessing,
        svm,
        tree,
    )

    found = [
        cluster.KMeans(3, n_init=1),
        decomposition.PCA(2),
        ensemble.AdaBoostClassifier(n_estimators=3),
        ensemble.BaggingClassifier(n_estimators=2),
        ensemble.GradientBoostingClassifier(n_estimators=3),
        ensemble.GradientBoostingRegressor(n_estimators=3),
        ensemble.RandomForestClassifier(3),
        ensemble.RandomForestRegressor(3),
        feature_selection.SelectKBest(k=2),
        impute.SimpleImputer(),
        linear_model.LogisticRegression(),
        linear_model.RidgeClassifier(),
        linear_model.SGDRegressor(),
        naive_bayes.GaussianNB(),
        neighbors.KNeighborsClassifier(),
        neighbors.KNeighborsRegressor(),
        neural_network.MLPClassifier(4, max_iter=5),
        preprocessing.Binarizer(),
        preprocessing.KBinsDiscretizer(3, encode="onehot-dense"),
        preprocessing.Normalizer(),
        preprocessing.OneHotEncoder(),
        preprocessing.OrdinalEncoder(),
        preprocessing.PolynomialFeatures(),
        preprocessing.StandardScaler(),
        svm.LinearSVC(),
        svm.NuSVC(nu=0.1),
        svm.SVC(probability=True),
        svm.SVR(),
        tree.DecisionTreeClassifier(),
    ]
    return {type(each).__name__: each for each in found}


def scikit_learn_models() -> Iterator[tuple[str, onnx.ModelProto, Feeds]]:
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import StringTensorType
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    rng = np.random.default_rng(0)
    rows = rng.integers(0, 4, (60, 5)).astype(np.float32)
    labels = {"two": np.arange(60) % 2, "four": np.array(list("abcd") * 15)}
    for kind, classes in labels.items():
        for name, estimator in estimators().items():
            if kind == "two" or not name.endswith(("Regressor", "R")):
                data = rows.astype(np.int64) if name.endswith("Encoder") else rows
                model = to_onnx(estimator.fit(data, classes), data[:1])
                yield f"{name}-{kind}", model, {"X": data[:7]}
    texts = np.array(["a red fox", "the blue sky", "red sky at night", "one blue fox"])
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, [0, 1, 1, 0])
    inputs = [("X", StringTensorType([None, 1]))]
    model = to_onnx(pipeline, initial_types=inputs, options={TfidfVectorizer: {"locale": "C"}})
    yield "text", model, {"X": texts.reshape(-1, 1).astype(object)}


def runtime_models(source: Path, feeds: Feeds, folder: Path) -> Iterator[tuple[str, Path]]:
    """Yield what each of ONNX Runtime's tools makes of an export, unless the tool fails on it."""
    from onnxruntime import quantization
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
    from onnxruntime.transformers.optimizer import optimize_model

    class Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
        def __init__(self) -> None:
            self.rest = iter([feeds])

        def get_next(self) -> Feeds | None:
            return next(self.rest, None)

    def fuse(_: Path, out: Path) -> None:
        family = source.name.partition("-")[0]
        kinds = {"gpt2": "gpt2", "llama": "gpt2", "t5": "t5", "vit": "vit", "swin": "swin"}
        optimize_model(str(source), kinds.get(family, "bert")).save_model_to_file(str(out))

    def four_bits(_: Path, out: Path) -> None:
        quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32)
        quantizer.process()
        onnx.save(quantizer.model.model, out)

    def static(form: Any) -> Any:
        kind = quantization.QuantType.QUInt8
        return lambda given, out: quantization.quantize_static(
            given, out, Samples(), form, activation_type=kind, weight_type=kind
        )

    fused = folder / f"{source.stem}-fused.onnx"
    untyped = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    tools = {
        "fused": fuse,
        "fused-dynamic": lambda _, out: quantization.quantize_dynamic(
            fused, out, extra_options=untyped
        ),
        "dynamic": quantization.quantize_dynamic,
        "qlinear": static(quantization.QuantFormat.QOperator),
        "qdq": static(quantization.QuantFormat.QDQ),
        "4-bit": four_bits,
    }
    for name, tool in tools.items():
        out = folder / f"{source.stem}-{name}.onnx"
        try:
            if not out.exists():
                tool(source, out)
        except Exception:
            continue
        yield name, out
