"""The page of `view` in a browser. What it shows is judged by onnx and by the other commands."""

import os
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import onnxgraph
from browser import Browser
from cli_support import (
    BERT,
    CONTROL_FLOW,
    SHIFTVIT,
    chain,
    checked,
    graphs,
    names,
    parsed,
    report,
    save,
    tool,
)
from support import MODELS, TOOL, assert_close, random_feeds, run_model

CASES = MODELS.parent / "cases"
VALUES_OF_FIELDS = "return [...document.querySelectorAll('.size input')].map((e) => e.value)"
IS_LOOK_SAVED = """
const scale = document.getElementById("scene").getCTM().a;
const look = new URLSearchParams(location.hash.slice(1)).get("look");
return Math.abs(look?.split("_")[2] - scale) < 0.01;
"""
AFTER_DRAWING = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
CLICK_ALL = """
for (const each of document.querySelectorAll(".box:not(.group), .arrow"))
  each.dispatchEvent(new MouseEvent("click"));
"""


@pytest.fixture(scope="module")
def browser():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def view(browser, tmp_path):
    """Write a model's page and open it. No test may leave an error in the console."""

    def open_page(model, *options, place=""):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        tool("view", model, path, *options)
        browser.open(path, place)
        return browser

    yield open_page
    assert browser.errors() == []


def run_command(page, folder):
    """Paste the page's command into a shell, and return the part."""
    environment = {"PATH": f"{TOOL.parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-c", page.text("#command")], cwd=folder, env=environment, check=True)
    (part,) = folder.glob("*_part.onnx")
    return part


def test_it_opens_on_the_layers_and_a_click_goes_in(view):
    page = view(BERT)
    layers = [text for text in page.texts(".group.repeated") if "layer." in text]
    assert len(layers) == 2 and "2 of 2 alike" in layers[1]
    page.click(".group", "layer.1")
    page.click(".group", "self")
    assert page.trail()[0].endswith("layer.1") and page.trail()[-1].endswith("self")
    assert "Softmax" in page.texts(".node .title")
    assert len(page.texts(".arrow .label")) == len(page.texts(".arrow")) > 10
    assert all("[" in text and "?" not in text for text in page.texts(".arrow .type"))

    inner = page.trail()
    page.driver.refresh()
    assert page.trail() == inner
    page.driver.back()
    assert page.trail() == inner[:-1]
    page.press(Keys.BACKSPACE)
    assert page.trail() == inner[:-2]


def layered(path, layers):
    """Each layer is a list of nodes in ONNX's text. The last of all gives y."""
    body = " ".join(node for layer in layers for node in layer)
    model = onnx.load(parsed(path, f"g (float[2] x, float[2] mask) => (float[2] y) {{ {body} }}"))
    numbers = [number for number, layer in enumerate(layers) for _ in layer]
    for number, node in zip(numbers, model.graph.node, strict=True):
        node.name = f"/block.{number}/{node.output[0]}"
    return save(path, model)


def block(source, result, last="Neg"):
    a, b = f"{result}_a", f"{result}_b"
    return [f"{a} = Add({source}, bias)", f"{b} = Relu({a})", f"{result} = {last}({b})"]


@pytest.fixture
def masked(tmp_path):
    """Six blocks that all read a bias, which the first prepares. The last is of another kind."""
    values = ["x", "a", "b", "c", "d", "e"]
    blocks = [*map(block, values, values[1:]), block("e", "y", last="Abs")]
    blocks[0][:0] = ["low = Log(mask)", "bias = Exp(low)"]
    return layered(tmp_path / "masked.onnx", blocks)


def test_a_layer_that_prepares_what_all_share_is_like_the_rest(view, masked):
    assert view(masked).texts(".repeated .title") == [f"block.{i}" for i in range(5)]


def test_a_click_anywhere_on_a_layer_goes_in(view, masked):
    page = view(masked)
    page.click(".group .distant")
    assert page.trail() == ["block.2"]


def test_a_layer_that_came_or_went_is_marked_as_a_whole(view, tmp_path):
    first = ["bias = Exp(mask)", *block("x", "a")]
    middle = ["p = Sin(a)", "q = Cos(p)", "r = Tan(q)"]
    long = layered(tmp_path / "long.onnx", [first, middle, block("r", "y")])
    short = layered(tmp_path / "short.onnx", [first, [], block("a", "y")])
    assert view(long, "--diff", short).texts(".group.added .title") == ["block.1"]
    lines = view(short, "--diff", long).texts(".group.removed > text")
    assert lines == ["block.1", "Sin, Cos, Tan", "3 nodes"]


@pytest.mark.parametrize("path", [BERT, CONTROL_FLOW, CASES / "local_functions.onnx"])
def test_every_node_is_in_one_level(view, path):
    model = onnx.load(path)
    bodies = [*graphs(model.graph), *(each for f in model.functions for each in graphs(f))]
    nodes = [node for body in bodies for node in body.node]
    folded = {n.name or n.output[0] for n in nodes if n.op_type in ("Constant", "Identity")}
    expected = [label for n in nodes if (label := n.name or n.output[0]) not in folded]
    levels = view(path, place="shapes=1").visit_all_levels()
    shown = [name for _, level, _ in levels for name in level if name not in folded]
    assert sorted(shown) == sorted(expected)


def test_search_leads_to_a_node_and_its_links_to_its_neighbours(view):
    nodes = onnx.load(BERT).graph.node
    softmax = [node for node in nodes if node.op_type == "Softmax"][1]
    producer = next(node for node in nodes if softmax.input[0] in node.output)
    page = view(BERT)
    page.search("softmax", Keys.ARROW_DOWN)
    assert page.text("#panel .name") == page.text(".box.chosen > title") == softmax.name
    assert page.texts("#panel dt")[0] == "axis"
    page.click(".neighbour .link", producer.op_type)
    assert page.text(".box.chosen > title") == producer.name
    page.driver.refresh()
    assert page.text("#panel .name") == producer.name


def test_shape_arithmetic_is_hidden_until_it_is_asked_for(view, tmp_path):
    text = """g (float[n, 6] x) => (float[n, 2, 3] y) <int64[1] zero = {0}, int64[2] rest = {2, 3}>
        { s = Shape(x)  n = Gather(s, zero)  to = Concat <axis=0> (n, rest)  y = Reshape(x, to) }"""
    page = view(parsed(tmp_path / "a.onnx", text))
    assert page.texts(".node text") == ["Reshape", "shape  [n, 2, 3]"]
    page.search("gather")
    assert page.texts(".node .title") == ["Shape", "Gather", "Concat", "Reshape"]
    assert "int64[1] = [0]" in page.texts("#panel .type")
    page.click("#shapes")
    assert page.texts(".node .title") == ["Reshape"]


def test_a_model_without_scopes_is_divided_between_its_blocks(view, tmp_path):
    block = "a{0} = Relu(v{0})  b{0} = Neg(a{0})  c{0} = Abs(b{0})  d{0} = Exp(c{0}) "
    block += "e{0} = Log(d{0})  v{1} = Add(e{0}, v{0}) "
    body = "".join(block.format(i, i + 1) for i in range(12))
    page = view(parsed(tmp_path / "a.onnx", f"g (float[2] v0) => (float[2] v12) {{ {body} }}"))
    assert len(page.texts(".group.part.repeated")) == 12
    page.click(".group", "Part 2")
    assert page.texts(".node > title") == ["a1", "b1", "c1", "d1", "e1", "v2"]


def test_a_large_model_has_small_levels(view, tmp_path):
    values = [f"v{i}" for i in range(20_001)]
    page = view(chain(tmp_path / "a.onnx", values, [f"n{i}" for i in range(20_000)]))
    assert len(page.texts(".box")) <= 82
    page.search("n12345")
    assert page.text(".box.chosen > title") == "n12345" and len(page.texts(".box")) <= 82


def test_a_marked_cut_gives_a_command_that_extracts_it(view, tmp_path):
    model = onnx.load(BERT)
    first, last = (node for node in model.graph.node if node.op_type == "Softmax")
    page = view(BERT)
    page.search(first.name)
    page.press("i")
    page.search(last.name)
    page.click("#panel section:has(.port) ~ section .mark-outputs")
    assert page.texts(".box.inside") and page.texts(".box.outside")
    page.driver.refresh()
    part = checked(run_command(page, tmp_path))
    assert names(part.graph.input)[0] == first.input[0]
    assert names(part.graph.output) == [last.output[0]]
    assert page.text("#cut strong") == f"{len(part.graph.node)} nodes"

    feeds = random_feeds(model)
    model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in (*first.input, *last.output))
    values = feeds | run_model(model, feeds)
    result = run_model(part, {name: values[name] for name in names(part.graph.input)})
    assert_close(result, {last.output[0]: values[last.output[0]]})
    page.click("#clear")
    assert not page.texts(".box.outside")


def test_a_layer_is_marked_as_a_whole(view, tmp_path):
    page = view(BERT)
    page.click(".group", "layer.1")
    top = "return document.getElementById('scene').getBoundingClientRect().y"
    before = page.script(top)
    page.click("#cut-level")
    page.driver.execute_async_script(AFTER_DRAWING)
    assert page.script(top) == pytest.approx(before, abs=2)
    part = checked(run_command(page, tmp_path))
    computing = [node.name for node in part.graph.node if node.op_type == "MatMul"]
    assert len(computing) == 8 and all("layer.1/" in name for name in computing)


def test_names_stay_text(view, tmp_path):
    markup = '</script><img src=x onerror="document.title=1"><!--'
    values = ["-x", f"it's $(touch gone), *\\{markup}", "a\nb\u202e@", "y"]
    nodes = [f"/{markup}/{name}" for name in ("first", "second", "__proto__")]
    model = onnx.load(chain(tmp_path / "a.onnx", values, nodes))
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = markup
    model.producer_name = markup
    helper.set_model_props(model, {markup: markup})
    path = tmp_path / "-it's <b>.onnx"
    path.write_bytes(model.SerializeToString().replace(b"\xae@", b"\xae\xff"))
    page = view(path, "--diff", SHIFTVIT, "--find", "Add", place="show=plain")
    assert markup in page.texts("#panel dd")
    page.search("onerror second")
    assert page.text("#panel .name") == nodes[1]
    assert "a\\x0ab\\xe2\\x80\\xae\\xff" in page.texts("#panel .port > .link")
    page.press("i", "o")
    assert not page.texts("img")
    assert len(page.texts("script")) == 3 and page.driver.title == str(path)

    part = onnxgraph.load(run_command(page, tmp_path)).graph
    assert [each.name for each in part.inputs] == [values[1]]
    assert [each.name for each in part.outputs] == ["a\nb\u202e\udcff"]
    assert not (tmp_path / "gone").exists()


def test_costs_are_those_of_profile_at_the_chosen_sizes(view, tmp_path):
    text = """g (float[n, 1, h, ?] x, float[1, 1, 3, 3] w) => (float[n, 1, ?, ?] y)
        { y = Conv <strides=[2, 2]> (x, w) }"""
    path = parsed(tmp_path / "a.onnx", text)
    page = view(path, place="show=macs&size=h=9&size=x[3]=12")
    page.click(".size input")
    page.press(Keys.END, Keys.BACKSPACE, "3", Keys.ENTER)
    sizes = dict(zip(page.texts(".size"), page.script(VALUES_OF_FIELDS), strict=True))
    assert "3" in sizes.values()
    shape = f"x={sizes['n']},1,{sizes['h']},{sizes['x[3]']}"
    assert page.text(".figure") == str(report("profile", path, "--input-shape", shape)["macs"])


def test_a_diff_shows_what_was_added_removed_and_changed(view, tmp_path):
    text = "g (float[2] x) => (float[2] y) {{ a = Elu <alpha={}> (x)  b = {}(a)  y = Neg(b) }}"
    before = parsed(tmp_path / "before.onnx", text.format(0.1, "Abs"))
    page = view(parsed(tmp_path / "after.onnx", text.format(0.2, "Exp")), "--diff", before)
    assert page.texts(".box.added .title") == ["Exp"]
    assert page.texts(".box.removed .title") == ["Abs"]
    assert len(page.texts(".arrow.removed")) == len(page.texts(".arrow.added")) == 2
    page.click(".link", "Reverse")
    assert page.texts(".box.added .title") == ["Abs"]
    page.click(".box.changed", "Elu")
    assert (page.text("del"), page.text("ins")) == ("0.2", "0.1")
    page.click("#overlay")
    page.press("Structure", Keys.ENTER)
    assert page.texts(".node .title") == ["Elu", "Exp", "Neg"]


def test_a_diff_keeps_the_subgraphs_of_what_was_removed(view, tmp_path):
    empty = parsed(tmp_path / "a.onnx", "g (float[batch, 8] x) => (float[batch, 8] y) {y = Neg(x)}")
    page = view(empty, "--diff", CONTROL_FLOW)
    page.press("0")
    page.click(".door", "then_branch")
    assert page.trail() == ["then_branch"]
    assert page.texts(".node.removed") == page.texts(".node") != []


def test_matches_are_counted_in_layers_and_stepped_through(view):
    matches = report("find", BERT, "Softmax -> MatMul")
    page = view(BERT, "--find", "Softmax -> MatMul")
    assert page.texts(".badges .match") == ["● 1"] * len(matches)
    page.press("n", "n")
    assert page.texts(".box.match > title") == [node["name"] for node in matches[1]["nodes"]]


def test_a_faulty_model_opens_on_its_faults(view, tmp_path):
    text = "g (float[2] x) => (float[2] y) { a = Add(x, b)  b = Neg(a)  y = Mul(b, nothing) }"
    path = parsed(tmp_path / "a.onnx", text)
    page = view(path)
    faults = report("check", path, "--strict", status=1)
    assert page.texts("#panel .finding.fault > div") == [fault["message"] for fault in faults]
    assert "Mul" in page.texts(".box.fault .title") and "nothing" in page.texts(".end.fault text")


@pytest.fixture
def overflowing(tmp_path):
    text = "g (float[2] x) => (float[2] y) { a = Neg(x)  b = Mul(a, a)  y = Sqrt(b) }"
    np.savez(tmp_path / "feed.npz", x=np.float32([1, 400]))
    return parsed(tmp_path / "a.onnx", text), tmp_path / "feed.npz"


def test_a_comparison_shows_where_the_error_grows(view, overflowing, tmp_path):
    path, feed = overflowing
    model = onnx.load(path)
    model.graph.node[1].op_type = "Sub"
    other = save(tmp_path / "b.onnx", model)
    printed = tool("compare", path, other, "--inputs", feed, "--json", status=1).stdout
    (tmp_path / "report.json").write_text(printed, "utf-16")
    page = view(other, "--report", tmp_path / "report.json")
    assert page.texts(".box.fault .title") == ["Sub"]
    assert page.texts(".box:has(.figure) .title") == ["Sub", "Sqrt"]
    assert "lacks" in view(BERT, "--report", tmp_path / "report.json").text("#panel .warning")


def test_a_notebook_shows_a_calibration_in_a_frame(view, browser, overflowing, tmp_path):
    path, feed = overflowing
    shown = onnxgraph.load(path).view(report=onnxgraph.calibrate(path, feed))._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{shown}", "utf-8")
    browser.open(tmp_path / "notebook.html")
    browser.driver.switch_to.frame(0)
    assert browser.texts(".box.kept .title") == ["Mul", "Sqrt"]
    assert browser.texts(".figure") == ["400", "1.6e+5", "400"]
    browser.click(".node", "Mul")
    browser.click("#panel .mark-inputs")
    browser.click("#copy")
    assert browser.text("#copy") == "Copied"


def test_pan_zoom_and_theme_are_kept_in_the_url(view):
    look = "return document.getElementById('scene').getBoundingClientRect().toJSON()"
    colour = "return getComputedStyle(document.body).backgroundColor"
    page = view(BERT)
    start, light = page.script(look), page.script(colour)
    box = page.driver.find_element(By.CSS_SELECTOR, ".group")
    ActionChains(page.driver, duration=0).drag_and_drop_by_offset(box, 30, -40).perform()
    assert page.trail() == [] and page.script(look)["y"] == pytest.approx(start["y"] - 40, abs=1)
    page.press("+")
    page.click("#theme")
    WebDriverWait(page.driver, 30, 0.1).until(lambda _: page.script(IS_LOOK_SAVED))
    moved = page.script(look)
    assert moved["width"] == pytest.approx(start["width"] * 1.25, rel=0.01)
    page.driver.refresh()
    assert page.script(look) == pytest.approx(moved, rel=0.02, abs=2)
    assert page.script(colour) != light


@pytest.mark.parametrize("case", ["everything", "value_types", "passthrough_outputs", "unsorted"])
def test_odd_models_and_urls_do_no_harm(view, case):
    page = view(
        CASES / f"{case}.onnx", place="at=/no/such~9&node=1e9&in=length.0-1.9&look=a&show=x"
    )
    assert page.visit_all_levels()[0][2] > 0
    # Every box and arrow has a panel.
    page.script(CLICK_ALL)
    assert page.texts("#panel h2")
