"""The Unix habits of the onnxgraph command, and names that try to be more than text."""

import json
import os
import pty
import re
import resource
import shlex
import signal
import subprocess
import time
from xml.etree import ElementTree

import onnx
import pytest

from cli_support import BERT, DYNAMO, SHIFTVIT, chain, checked, names, report, save, tool
from support import CASES, ROOT, TOOL, assert_same_outputs, run

COMMANDS = [
    "info",
    "print",
    "check",
    "find",
    "diff",
    "dot",
    "view",
    "profile",
    "copy",
    "extract",
    "sort",
    "prune",
    "split",
    "concat",
    "edit",
    "infer",
    "simplify",
    "passes",
    "optimize",
    "rewrite",
    "fuse",
    "quantize",
    "convert",
    "completion",
    "compare",
    "calibrate",
]
MANUAL = ROOT / "lib" / "cli" / "onnxgraph.1"


def on_terminal(*arguments, feed=None, **environment):
    """Run with both outputs on a terminal. `feed` gets the process while it runs."""
    ours, theirs = pty.openpty()
    words = [str(word) for word in (TOOL, *arguments)]
    environment = {"TERM": "xterm", **environment}
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        if feed:
            feed(process)
        process.stdin.close()
        shown = b""
        try:
            while part := os.read(ours, 65536):
                shown += part
        except OSError:  # Linux reports the end of a terminal as an error.
            pass
    os.close(ours)
    return process.returncode, shown.decode()


def test_version_and_overview():
    assert re.fullmatch(r"onnxgraph \d+\.\d+\.\d+\n", tool("--version").stdout)
    assert re.findall(r"^  (\w+)", tool("--help").stdout, re.MULTILINE) == COMMANDS
    assert tool(status=2).stderr == tool("--help").stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_that_parses_and_the_manuals_have_every_option(command, tmp_path):
    text = tool(command, "--help").stdout
    assert text == tool("help", command).stdout
    assert max(map(len, (text + tool("--help").stdout).splitlines())) <= 80
    example = re.split(r" [|>] ", text.split("Example:\n")[1])[0]
    result = run(TOOL, *shlex.split(example)[1:], check=False, cwd=tmp_path)
    assert result.returncode == 0 or "No such file" in result.stderr

    overview = (ROOT / "docs" / "cli.md").read_text()
    page = re.search(rf"\[`{command}\b.*?\]\(([^#)]*)", overview)[1] or "cli.md"
    pages = overview + (ROOT / "docs" / page).read_text()
    for manual in MANUAL.read_text().replace("\\-", "-"), pages:
        for word in command, *re.findall(r"^  (--[\w-]+)", text, re.MULTILINE):
            assert re.search(rf"{word}(?![\w-])", manual), word


def test_the_man_page_formats_cleanly():
    result = run("groff", "-man", "-Tascii", "-ww", MANUAL)
    assert result.stderr == "" and "onnxgraph" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simplfy"], "did you mean 'simplify'"),
        (["info"], "missing operand"),
        (["info", BERT, "more"], "extra operand 'more'"),
        (["info", BERT, "--jsno"], "unknown option '--jsno'"),
        (["info", "-x", BERT], "unknown option '-x'"),
        (["info", BERT, "--json=1"], "takes no argument"),
        (["dot", BERT, "--around"], "--around needs an argument"),
        (["dot", BERT, "--around", "a", "--depth", "two"], "whole number"),
        (["diff", "-", "-"], "only one model"),
        (["extract", BERT, "out"], "either by values"),
        (["extract", BERT, "out", "--outputs", "a,,b"], "empty name"),
        (["edit", BERT, "out"], "no edit"),
        (["edit", BERT, "out", "--rename", "a"], "OLD=NEW"),
        (["edit", BERT, "out", "--rename", "input_ids="], "OLD=NEW"),
        (["edit", BERT, "out", "--input-shape", "input_ids=1x16"], "1,3,224,224"),
        (["copy", BERT, "out", "--inline-data", "--external-data"], "does not go with"),
        (["simplify", BERT, "out", "--skip", "fold-constant"], "did you mean 'fold-constants'"),
        (["optimize", BERT], "missing operand"),
        (["optimize", BERT, "out", "--keep-ops", "Softmax"], "needs --passes to-float16"),
    ],
)
def test_a_wrong_command_line_gives_2(arguments, message, tmp_path):
    result = tool(*arguments, status=2, cwd=tmp_path, input=BERT.read_bytes(), text=False)
    assert message in result.stderr.decode() and b"--help" in result.stderr
    assert not result.stdout and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["absent", "lfs_pointer", "truncated", "empty"])
def test_a_bad_file_is_named(name, tmp_path):
    path = CASES / "bad_files" / f"{name}.onnx"
    for status, *arguments in (
        (1, "copy", path, tmp_path / "out"),
        (2, "check", path),
        (2, "diff", BERT, path),
    ):
        assert path.name in tool(*arguments, status=status).stderr
    assert not list(tmp_path.iterdir())


def test_a_pipeline():
    copied = tool("copy", DYNAMO, "-", text=False).stdout
    simplified = tool("simplify", "-", "-", "--json", input=copied, text=False)
    assert "rewrites" in json.loads(simplified.stderr)
    assert_same_outputs(simplified.stdout, DYNAMO)
    assert tool("diff", DYNAMO, "-", input=copied, text=False).stdout == b""


def test_operands_may_look_like_options(tmp_path):
    tool("copy", "--", BERT, "--json", cwd=tmp_path)
    assert (tmp_path / "--json").read_bytes() == BERT.read_bytes()


@pytest.mark.parametrize("arguments", [["print", BERT], ["copy", BERT, "-"]])
def test_a_full_disk_is_an_error(arguments):
    with open("/dev/full", "wb") as full:
        result = subprocess.run(
            [TOOL, *arguments], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert result.returncode == 1 and b"No space left" in result.stderr


def test_a_file_size_limit_leaves_nothing(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert "too large" in tool("copy", BERT, tmp_path / "out", status=1, preexec_fn=limit).stderr
    assert not list(tmp_path.iterdir())


def test_colour_only_on_a_terminal():
    plain = tool("info", BERT).stdout
    _, coloured = on_terminal("info", BERT)
    assert "\x1b[1m" in coloured and "\x1b" not in plain
    assert re.sub(r"\x1b\[\d+m|\r", "", coloured) == plain
    for arguments, environment in ([], {"NO_COLOR": "1"}), ([], {"TERM": "dumb"}), (["--json"], {}):
        assert "\x1b" not in on_terminal("info", BERT, *arguments, **environment)[1]


def test_a_model_is_not_written_to_a_terminal():
    status, shown = on_terminal("copy", BERT, "-")
    assert status == 2 and "is a terminal" in shown


def test_a_progress_bar_only_on_a_terminal():
    def feed_slowly(process):
        data = SHIFTVIT.read_bytes()
        process.stdin.write(data[:200_000])  # More than a pipe holds, so the reading has begun.
        time.sleep(0.4)
        process.stdin.write(data[200_000:])

    status, shown = on_terminal("check", "-", feed=feed_slowly)
    assert status == 0 and shown.startswith("\rReading ")
    assert shown.split("\r\x1b[K")[-1] == "No faults found.\r\n"
    with subprocess.Popen(
        [TOOL, "sort", "-", os.devnull], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        feed_slowly(process)
        assert process.communicate()[1] == b""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_the_old_file_and_nothing_else(number, tmp_path):
    # Copying a sparse gigabyte takes long enough to be caught at it.
    model = onnx.load(BERT)
    table = model.graph.initializer.add(
        name="table", data_type=onnx.TensorProto.UINT8, dims=[1 << 30]
    )
    table.data_location = onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table.bin")
    with open(tmp_path / "table.bin", "wb") as data:
        data.truncate(1 << 30)
    source = save(tmp_path / "big.onnx", model)
    target = tmp_path / "out" / "model.onnx"
    target.parent.mkdir()
    target.write_bytes(b"old")

    def is_writing(process):
        with os.scandir(f"/proc/{process.pid}/fd") as descriptors:
            return any(os.path.realpath(d).startswith(str(target.parent)) for d in descriptors)

    def default_signals():
        signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(
        [TOOL, "copy", source, target, "--inline-data"], preexec_fn=default_signals
    ) as process:
        while process.poll() is None:
            try:
                if is_writing(process):
                    break
            except OSError:  # A descriptor closed while it was looked at.
                continue
        process.send_signal(number)
    assert process.returncode == -number
    assert list(target.parent.iterdir()) == [target] and target.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["extract", "--outputs", "/norm/Mul_ouptut_0"], "did you mean '/norm/Mul_output_0'"),
        (["extract", "--outputs", "/norm/Mul"], "its output '/norm/Mul_output_0'"),
        (["extract", "--end-nodes", "norm/mul"], "did you mean '/norm/Mul'"),
        (["edit", "--remove-node", "GlobalAveragePool"], "/GlobalAveragePool'"),
        (["edit", "--input-shape", "zzz=1"], "no input is named 'zzz'; did you mean '"),
    ],
)
def test_an_unknown_name_suggests_the_nearest(arguments, message, tmp_path):
    assert message in tool(*arguments, SHIFTVIT, tmp_path / "out", status=1).stderr


AWKWARD = ["a,b", "a", "b", 'say "hi"', " onnx::x=1 ", "back\\slash\\", "-dash", "名前/é:0"]


def escaped(name):
    return re.sub(r"([,=\\])", r"\\\1", name)


@pytest.mark.parametrize("name", AWKWARD)
def test_every_option_takes_any_name(name, tmp_path):
    path = chain(tmp_path / "m.onnx", ["x", *AWKWARD, "y"], [*AWKWARD, "last"])
    out = tmp_path / "out.onnx"
    tool("extract", path, out, "--outputs", name)
    assert names(checked(out).graph.output) == [name]
    tool("extract", path, out, "--outputs", f"y,{escaped(name)}")
    assert names(checked(out).graph.output) == ["y", name]
    tool("extract", path, out, "--start-nodes", name)
    assert checked(out).graph.node[0].name == name
    tool("edit", path, out, "--remove-node", name)
    assert name not in names(checked(out).graph.node)

    new = escaped(name + "!")
    tool(
        *("edit", path, out, "--rename", f"x={new}", "--input-shape", f"{new}=3,2"),
        *("--set-attr", f"{escaped(name)}:note=a=b:c", "--set-metadata", f"{new}={name}"),
    )
    model = onnx.load(out)
    assert names(model.graph.input) == [name + "!"]
    assert model.graph.node[AWKWARD.index(name)].attribute[0].s == b"a=b:c"
    assert [(p.key, p.value) for p in model.metadata_props] == [(name + "!", name)]


HOSTILE = [
    "\x1b[31mred\x07",
    "two\nlines",
    '"]; evil [label="',
    "<b>&amp;</b>>",
    "\\N\\l\\",
    "\x9b\u202e\uffff",
]


def test_names_stay_text(tmp_path):
    plain = chain(tmp_path / "plain.onnx", ["x", "y"], ["only"])
    path = chain(tmp_path / "m.onnx", [*HOSTILE, "INVALID"], HOSTILE)
    path.write_bytes(path.read_bytes().replace(b"INVALID", b"bad\xff\xc0\xaf\xed"))

    (graph,) = report("print", path)
    assert [node["name"] for node in graph["nodes"]] == HOSTILE
    assert graph["outputs"][0]["name"] == r"bad\xff\xc0\xaf\xed"
    for arguments in (
        ["info", path],
        ["print", path],
        ["print", path, "--json"],
        ["find", path, "Add"],
        ["find", path, "Add", "--names"],
        ["diff", plain, path],
        ["dot", path, "--around", "red"],
    ):
        _, shown = on_terminal(*arguments, NO_COLOR="1")
        assert "red" in shown and shown.replace("\r\n", "").isprintable(), arguments
    assert len(tool("print", path).stdout.splitlines()) == len(HOSTILE) + 4

    for status, *arguments in (0, "dot", path), (1, "diff", plain, path, "--dot"):
        picture = run("dot", "-Tsvg", input=tool(*arguments, status=status).stdout)
        assert picture.stderr == ""
        texts = [e.text for e in ElementTree.fromstring(picture.stdout).iterfind(".//{*}text")]
        assert {*HOSTILE[2:5], r"two\x0alines"} <= set(texts)
