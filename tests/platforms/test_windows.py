"""The Windows programs and libraries on real jobs. `tests/variants.sh windows` runs this."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import onnx
import pytest

from support import BUILD, MODELS, ROOT, assert_close, random_feeds, run, run_failing, run_model

TOOL = BUILD / "lib" / "cli" / "onnxgraph.exe"
BERT = MODELS / "bert.onnx"
COMPILER = [
    "x86_64-w64-mingw32-gcc-win32",
    f"-specs={ROOT}/build-windows-root/ucrt.specs",
    "-D_UCRT",
]


def spelled(path):
    """As a Windows user writes it."""
    return "Z:" + str(path).replace("/", "\\")


def command(*words):
    return ["wine", *(spelled(w) if isinstance(w, os.PathLike) else w for w in words)]


def tool(*words, **options):
    return run(*command(TOOL, *words), **options)


def assert_computes_alike(path, original):
    onnx.checker.check_model(path, full_check=True)
    feeds = random_feeds(original)
    results = run_model(path, feeds)
    for name, expected in run_model(original, feeds).items():
        assert_close(results[name], expected)


def exports(binary):
    headers = run("x86_64-w64-mingw32-objdump", "-p", binary).stdout
    return set(re.findall(r"^\t\[ *\d+\] (\w+)$", headers, re.MULTILINE))


@pytest.fixture
def deep(tmp_path):
    folder = tmp_path.joinpath("模型 é", *(f"{'ü' * 60} {level} 🙂" for level in range(5)))
    folder.mkdir(parents=True)
    return folder


@pytest.mark.parametrize("job", [["simplify"], ["fuse"], ["convert", "--opset", "21"], ["infer"]])
def test_a_job_replaces_its_source_at_a_long_path(job, deep):
    path = deep / "模型.onnx"
    shutil.copy(BERT, path)
    tool(*job, path, path)
    assert os.listdir(deep) == [path.name]
    assert path.read_bytes() != BERT.read_bytes()
    assert_computes_alike(path, BERT)


def test_external_data_goes_out_and_comes_along(deep, tmp_path):
    tool("copy", BERT, deep / "ü.onnx", "--external-data")
    tool("copy", f"{spelled(deep)}/ü.onnx", "copy.onnx", cwd=tmp_path)
    shutil.rmtree(deep)
    assert (tmp_path / "ü.onnx.data").stat().st_size > (tmp_path / "copy.onnx").stat().st_size / 10
    assert_computes_alike(tmp_path / "copy.onnx", BERT)


def test_a_split_writes_its_parts(deep):
    parts = json.loads(tool("split", BERT, deep / "p.onnx", "--parts", "2", "--json").stdout)
    assert len(parts["parts"]) == 2
    for name in ("p.0.onnx", "p.1.onnx"):
        onnx.checker.check_model(deep / name)


def test_standard_streams_are_binary():
    model = BERT.read_bytes()
    assert b"\n" in model
    assert b"\x1a" in model
    assert tool("copy", "-", "-", input=model, text=False).stdout == model
    for report in ("print", "info", "dot", "profile"):
        text = tool(report, BERT, text=False).stdout
        assert b"MatMul" in text
        assert b"\r" not in text
        assert b"\x1b" not in text
    assert tool("copy", BERT, "NUL").stdout == ""


def test_a_report_ends_quietly_when_its_reader_leaves():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        command(TOOL, "print", BERT), stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (2, b"")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16-be"])
def test_text_files_are_read_as_windows_saves_them(encoding, deep):
    mark = "\ufeff" if "16" in encoding else ""
    (deep / "rules").write_bytes(f"{mark}# é\r\nSoftmax(x:_) => Hardmax(@x)\r\n".encode(encoding))
    tool("rewrite", BERT, deep / "m.onnx", "--rules", deep / "rules")
    operators = {node.op_type for node in onnx.load(deep / "m.onnx").graph.node}
    assert operators & {"Softmax", "Hardmax"} == {"Hardmax"}


def test_a_page_is_written_and_a_model_is_not_replaced_by_it(deep):
    tool("view", BERT, deep / "页.html")
    assert "MatMul" in (deep / "页.html").read_text()
    shutil.copy(BERT, deep / "model")
    assert "no web page" in run_failing(*command(TOOL, "view", BERT, deep / "model"))


def test_a_message_names_the_file_in_its_own_script(tmp_path):
    assert "模型*.onnx" in run_failing(*command(TOOL, "info", "模型*.onnx"), cwd=tmp_path)


def test_a_terminal_gets_colour():
    ours, theirs = pty.openpty()
    words = command(TOOL, "diff", BERT, MODELS / "shiftvit.onnx")
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(words, start_new_session=True, **streams):
        os.close(theirs)
        shown = b""
        try:
            while block := os.read(ours, 1 << 16):
                shown += block
        except OSError:  # How a terminal says that it has ended.
            os.close(ours)
    assert re.search(rb"\[3[12]m", shown)


def test_ctrl_c_leaves_the_old_file_and_nothing_else(tmp_path):
    # Copying sparse gigabytes takes long enough to be caught at it.
    model, size = onnx.load(BERT), 4 << 30
    table = model.graph.initializer.add(name="table", data_type=onnx.TensorProto.UINT8, dims=[size])
    table.data_location = onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table.bin")
    with open(tmp_path / "table.bin", "wb") as data:
        data.truncate(size)
    (tmp_path / "big.onnx").write_bytes(model.SerializeToString())
    target = tmp_path / "out" / "model.onnx"
    target.parent.mkdir()
    target.write_bytes(b"old")
    with subprocess.Popen(command(TOOL, "copy", tmp_path / "big.onnx", target)) as process:
        while process.poll() is None and len(os.listdir(target.parent)) == 1:
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0xC000013A % 256
    assert os.listdir(target.parent) == [target.name]
    assert target.read_bytes() == b"old"


def test_compare_is_handed_its_arguments_and_gives_its_status(tmp_path):
    shutil.copy(TOOL, tmp_path)
    words = ["a b", 'c"d\\', "", "模型\\\\", "*"]
    handing = command(tmp_path / TOOL.name, "compare", *words)
    assert "pip install" in run_failing(*handing)
    (tmp_path / "echo.c").write_text(
        "#include <stdio.h>\n#include <wchar.h>\n"
        "int wmain(int n, wchar_t **v) { while (*++v) { for (wchar_t *c = *v; *c; c++)"
        ' printf("%d ", *c); puts(""); } return 7; }'
    )
    run(*COMPILER, "-municode", tmp_path / "echo.c", "-o", tmp_path / "onnxgraph-compare.exe")
    result = run(*handing, check=False)
    lines = result.stdout.splitlines()
    assert ["".join(chr(int(code)) for code in line.split()) for line in lines] == words
    assert result.returncode == 7


def test_path_may_have_quotes_and_its_gaps_are_not_the_working_folder(tmp_path):
    shutil.copy(TOOL, tmp_path / "onnxgraph-compare.exe")

    def finds(path):
        environment = os.environ | {"WINEPATH": path}
        result = tool("compare", "--version", check=False, cwd=tmp_path, env=environment)
        return result.returncode == 0

    assert not finds(r";C:\a;;C:\b;")
    assert finds(rf'C:\a;"{spelled(tmp_path)}"')


def test_the_examples_fix_their_models(tmp_path):
    examples, output = BUILD / "examples", tmp_path / "模型.onnx"
    run(*command(examples / "shiftvit-modify.exe", "-i", MODELS / "shiftvit.onnx", "-o", output))
    assert "Pow_new" in [node.name for node in onnx.load(output).graph.node]

    shutil.copy(MODELS / "t2t_vit.onnx", output)
    listing = command(examples / "t2t-gen-cfg.exe", output)
    (tmp_path / "é.cfg").write_text("old")
    run(*listing, spelled(tmp_path / "é.cfg"))
    names = (tmp_path / "é.cfg").read_bytes().decode().split("\n")[:-1]
    assert set() < set(names) <= {node.name for node in onnx.load(output).graph.node}
    assert "the model itself" in run_failing(*listing, spelled(output).upper())


@pytest.mark.parametrize("checkpoint", ["resnest.pth", "resnest_legacy.pth"])
def test_a_checkpoint_is_converted(checkpoint, tmp_path):
    program = BUILD / "examples" / "resnest-pth2onnx" / "resnest-pth2onnx.exe"
    if not program.exists():
        pytest.skip("libzip is built only by the variant wine-all")
    source, target = tmp_path / "模型.pth", tmp_path / "模型.onnx"
    shutil.copy(MODELS / checkpoint, source)
    target.write_bytes(b"old")
    run(*command(program, "--source", source, "--target", target))
    feed = random_feeds(target).popitem()[1]
    (expected,) = run_model(MODELS / "resnest.expected.onnx", feed).values()
    assert_close(*run_model(target, feed).values(), expected)
    assert "the target" in run_failing(*command(program, "--source", source, "--target", source))


@pytest.mark.parametrize("library", ["libonnxgraph.dll.a", "libonnxgraph.a"])
def test_a_client_links_either_library(library, tmp_path):
    client, output = tmp_path / "client.exe", tmp_path / "out.onnx"
    marks = [] if "dll" in library else ["-DOG_STATIC"]
    if not marks:
        shutil.copy(BUILD / "lib" / "libonnxgraph-1.dll", tmp_path)
    source = ROOT / "tests" / "embedding" / "client.c"
    run(*COMPILER, *marks, "-I", ROOT / "include", source, BUILD / "lib" / library, "-o", client)
    run(*command(client, MODELS / "shiftvit.onnx", output))
    (logits,) = run_model(output, np.load(MODELS / "shiftvit.input.npy")).values()
    assert_close(logits, np.maximum(np.load(MODELS / "shiftvit.output.npy"), 0))
    assert not exports(client)


def test_the_libraries_show_only_our_names():
    headers = "".join(path.read_text() for path in ROOT.glob("include/onnxgraph/*.h"))
    declared = set(re.findall(r"^OG_API\b[^;(#]*\b(og_\w+)\(", headers, re.MULTILINE))
    assert exports(BUILD / "lib" / "libonnxgraph-1.dll") == declared
    symbols = run("x86_64-w64-mingw32-nm", "-g", BUILD / "lib" / "libonnxgraph.a").stdout
    defined = re.findall(r" [TDRB] (\w+)$", symbols, re.MULTILINE)
    assert {name.partition("_")[0] for name in defined} == {"og", "ogi"}


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_headers_compile_as_visual_studio_sees_them(language):
    visual_studio = ["clang", "--target=x86_64-pc-windows-msvc", "-ffreestanding", f"-x{language}"]
    options = ["-Wall", "-pedantic", "-Werror", "-S", "-o-", "-I", ROOT / "include", "-"]
    source = "#include <onnxgraph/onnxgraph.h>\nint main(void) { return *og_version(); }\n"
    assert "__imp_og_version" in run(*visual_studio, *options, input=source).stdout
