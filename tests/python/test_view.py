"""`view` as a command and in Python. test_view_page.py looks at the page in a browser."""

import json
import os
import re
import shutil
import webbrowser
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnxgraph
from cli_support import BERT, DYNAMO, SHIFTVIT, save, tool
from support import MODELS, posix_only


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def test_the_command_and_python_write_the_same_page(tmp_path):
    tool("view", BERT, tmp_path / "a.html", "--diff", SHIFTVIT, "--find", "Softmax")
    model = onnxgraph.load(BERT)
    before = model.to_bytes()
    page = model.view(tmp_path / "b.html", diff=SHIFTVIT, find="Softmax", name=str(BERT))
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()
    assert page.html == tool("view", BERT, "-", "--diff", SHIFTVIT, "--find", "Softmax").stdout
    assert model.to_bytes() == before
    assert data_of(model.view(diff=model).html)["changes"] == []
    assert "Permission is hereby granted" in page.html


def test_a_page_holds_no_weights(tmp_path):
    model = onnx.load(DYNAMO)
    page = onnxgraph.from_onnx(model).view().html
    for weight in model.graph.initializer:
        array = onnx.numpy_helper.to_array(weight)
        if array.size > 8 and array.dtype == np.float32:
            weight.raw_data = (array + 1).tobytes()
    assert onnxgraph.from_onnx(model).view().html == page
    # Nor does it need their file.
    assert data_of(tool("view", shutil.copy(DYNAMO, tmp_path), "-").stdout)["faults"]


@pytest.mark.parametrize(
    "path", sorted((MODELS.parent / "cases").glob("*.onnx")), ids=lambda p: p.stem
)
def test_any_model_gives_valid_data(path):
    assert data_of(onnxgraph.load(path).view().html)["model"]["vertices"]


@posix_only
def test_without_a_name_the_page_goes_to_the_browser(tmp_path):
    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\nhead -n 1 "$1"\n')
    browser.chmod(0o755)
    environment = {**os.environ, "TMPDIR": str(tmp_path), "BROWSER": str(browser)}
    lines = tool("view", BERT, env=environment).stdout.splitlines()
    assert lines[1] == "<!DOCTYPE html>" and Path(lines[0]).parent.parent == tmp_path
    result = tool("view", BERT, env=environment | {"BROWSER": str(tmp_path / "none")})
    assert "open the page yourself" in result.stderr and Path(result.stdout.strip()).exists()


def test_python_opens_the_browser_on_request(monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    page = onnxgraph.load(BERT).view()
    assert not opened
    path = Path(page.open())
    assert opened == [path.as_uri()] and path.read_text("utf-8") == page.html


@pytest.mark.parametrize(("name", "status"), [("b.onnx", 2), ("b.onnx.data", 1)])
def test_a_page_never_replaces_a_model(tmp_path, name, status):
    other = save(tmp_path / name, onnx.load(SHIFTVIT))
    content = other.read_bytes()
    assert name in tool("view", BERT, other, status=status).stderr
    with pytest.raises(onnxgraph.ArgumentError, match="a name for a model"):
        onnxgraph.load(BERT).view(other)
    assert other.read_bytes() == content


@pytest.mark.parametrize("text", ["", "The models agree.", "[]", '{"command": "profile"}'])
def test_what_is_no_report_is_refused(tmp_path, text):
    path = tmp_path / "report.json"
    path.write_text(text)
    error = tool("view", BERT, tmp_path / "a.html", "--report", path, status=1).stderr
    assert "report.json" in error and not (tmp_path / "a.html").exists()
    with pytest.raises(onnxgraph.ArgumentError, match=r"report\.json"):
        onnxgraph.load(BERT).view(report=path)


def test_bad_arguments_are_named(tmp_path):
    assert "^" in tool("view", BERT, "-", "--find", "Conv ->", status=2).stderr
    assert "No such file" in tool("view", BERT, tmp_path / "no" / "a.html", status=1).stderr
