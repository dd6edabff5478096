"""The README and the guides do what they say, and the manual follows the code."""

import re
import runpy
import shlex
import shutil

import numpy as np
import onnx
import pytest

from cli_support import checked, shape, tool
from support import LIBRARY, MODELS, ROOT, assert_close, run, run_failing, run_model

DOCS = ROOT / "docs"


def quick_start(title, folder):
    """Compile the program under this heading. Returns it and what the page says that it prints."""
    section = (DOCS / "quick-start.md").read_text().split(f"\n## {title}\n")[1]
    source, printed = re.findall(r"```(?:c|text)\n(.*?)```", section, re.DOTALL)[:2]
    program = folder / "program"
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{ROOT / 'include'}"]
    library = [f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-lonnxgraph"]
    run("cc", *flags, "-xc", "-", "-o", program, *library, input=source)
    return program, printed


def test_the_quick_start_reads_a_model(tmp_path):
    program, printed = quick_start("Look around", tmp_path)
    assert run(program, MODELS / "shiftvit.onnx").stdout == printed


def test_the_quick_start_fixes_a_model(tmp_path):
    program, printed = quick_start("Fix it", tmp_path)
    output = tmp_path / "fixed.onnx"
    run_failing(program, MODELS / "tood.onnx", output)
    assert not output.exists()
    assert run(program, MODELS / "shiftvit.onnx", output).stdout == printed
    outputs = run_model(output, np.load(MODELS / "shiftvit.input.npy"))
    assert_close(outputs, {"output": np.load(MODELS / "shiftvit.output.npy") / 2})


def test_the_quick_start_builds_a_model(tmp_path):
    program, printed = quick_start("Build one", tmp_path)
    assert run(program, cwd=tmp_path).stdout == printed
    onnx.checker.check_model(tmp_path / "tiny.onnx", full_check=True)
    outputs = run_model(tmp_path / "tiny.onnx", np.full(3, 0.5, np.float32))
    assert outputs["y"].tolist() == [0, 0.5, 1.5]


def follow(page):
    """Run a page's blocks of Python and of commands in order. Returns what was printed last."""
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, {})
        elif code.startswith("onnxgraph "):
            for line in code.splitlines():
                printed = tool(*shlex.split(line)[1:]).stdout
    return printed


@pytest.mark.parametrize("name", ["bert.onnx", "shiftvit.onnx"])
def test_the_readme_fits_an_export(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(MODELS / name, "export.onnx")
    assert "The models agree" in follow((ROOT / "README.md").read_text().split("\n## ")[0])
    assert checked("npu.onnx").opset_import[0].version == 11


def test_the_guide_takes_a_llama_to_two_parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(MODELS / "llama.onnx", ".")
    np.save("ids.npy", np.random.default_rng(0).integers(0, 128, (1, 128)))
    assert "The models agree" in follow((DOCS / "llama.md").read_text())

    sample = dict(np.load("sample.npz"))
    values = {k: v.astype(np.float16) if k.startswith("past") else v for k, v in sample.items()}
    for path in "part.0.onnx", "part.1.onnx":
        part = checked(path)
        graph = part.graph
        assert [(each.domain, each.version) for each in part.opset_import] == [("", 13)]
        assert all(isinstance(n, int) for v in [*graph.input, *graph.output] for n in shape(v))
        weights = [each for each in graph.initializer if len(each.dims) == 2]
        assert {each.data_type for each in weights} == {onnx.TensorProto.FLOAT16}
        values |= run_model(path, {each.name: values[each.name] for each in graph.input})
    assert_close(values["logits"], run_model("llama.onnx", sample)["logits"], 0.02)


def test_the_api_reference_is_current_and_complete():
    page = runpy.run_path(str(DOCS / "generate_api.py"))["reference"]()
    code = "".join(re.findall(r"```c\n(.*?)```", page, re.DOTALL))
    exported = re.findall(r" T (og_\w+)", run("nm", "--dynamic", LIBRARY).stdout)
    assert exported and not [name for name in exported if f"{name}(" not in code]
    is_current = page == (DOCS / "api.md").read_text()
    assert is_current, "run docs/generate_api.py"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
