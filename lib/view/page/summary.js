// The side panel when nothing is selected: the overlay's findings, and the level as a whole.
import { census, nodesOf } from "./boxes.js";
import { boundaryOf } from "./cut.js";
import { changeRows, valueEntry, vertexLink } from "./details.js";
import { facts, faint, html, link, longList, section } from "./dom.js";
import { isGroup } from "./groups.js";
import { Kind } from "./model.js";
import { MEASURES, totalOf, totalText } from "./overlays.js";
import { bytesText, countText, excerptText } from "./text.js";

const KEYS = [
  ["/", "Search"],
  ["Click, Backspace", "Into a layer, and out"],
  ["Drag, wheel, arrows", "Pan"],
  ["Ctrl+wheel, + − 0", "Zoom, and fit"],
  ["N, P", "Next and previous finding"],
  ["I, O", "Mark the selection as input or output"],
];

function inPairs(list) {
  return list.flatMap((item, index) => (index % 2 ? [] : [[item, list[index + 1]]]));
}

function groupLink(group, viewer) {
  return link(() => viewer.enter(group), group.title);
}

function findingEntry({ vertex, mark, text, details }, viewer) {
  return html(
    "div",
    { class: `finding ${mark}` },
    vertex && vertexLink(vertex, viewer),
    text && html("div", {}, text),
    !vertex && details && changeRows(details),
  );
}

function rankingOf(overlay, group, viewer) {
  const figureOf = (item) => totalOf(overlay, item).figure;
  const items = group.items.filter((item) => viewer.tree.shows(item) && figureOf(item) > 0)
    .sort((a, b) => figureOf(b) - figureOf(a));
  return longList(items, (item) => {
    const name = isGroup(item) ? groupLink(item, viewer) : vertexLink(item, viewer, 32);
    const row = html("div", { class: "ranked" }, name, html("span", {}, totalText(overlay, item)));
    const share = overlay.heatOf?.(figureOf(item)) ??
      figureOf(item) / totalOf(overlay, group).figure;
    row.style.setProperty("--share", `${100 * share}%`);
    return row;
  }, 8);
}

function overlaySection(group, viewer) {
  const { overlay, tree, place } = viewer;
  const isHere = ({ vertex }) => group === tree.roots[0] ||
    (vertex && tree.trailOf(tree.holderOf(vertex).group).includes(group));
  const reverse = () => viewer.go({ isReversed: !place.isReversed });
  return section(
    overlay.title,
    overlay.warning && html("p", { class: "finding warning" }, overlay.warning),
    overlay.summary && html("p", {}, overlay.summary, " ",
      overlay.key === "changes" && link(reverse, "Reverse")),
    group === tree.roots[0] && longList(overlay.rows ?? [], (row) => facts([row]), 4),
    longList(overlay.findings.filter(isHere), (finding) => findingEntry(finding, viewer)),
    overlay.figureOf && rankingOf(overlay, group, viewer),
  );
}

function sizeField(symbol, viewer) {
  const change = ({ target }) => {
    if (!target.checkValidity()) return;
    viewer.go({ sizes: new Map([...viewer.place.sizes, [symbol, Number(target.value)]]) });
  };
  const value = viewer.sizes.current.get(symbol);
  const field = { type: "number", min: 0, required: "", value, change, "aria-label": symbol };
  return html("label", { class: "size" }, symbol, html("input", field));
}

function costSection(group, viewer) {
  const { model, sizes, overlays } = viewer;
  if (group.scope.id) return null;
  if (model.whyNoCosts) return section("Cost", faint(model.whyNoCosts));
  const peak = bytesText(sizes.evaluate(model.peak)) + (model.peak[1] ? " + ?" : "");
  const symbols = [...sizes.defaults.keys()].sort();
  return section(
    "Cost",
    facts([
      ...MEASURES.map(({ key, short }) =>
        [link(() => viewer.go({ overlay: key }), short), totalText(overlays.get(key), group)]),
      !group.group && ["Peak activations", peak],
    ]),
    symbols.length > 0 && html("p", { class: "faint" }, "At these sizes:"),
    longList(symbols, (symbol) => sizeField(symbol, viewer)),
  );
}

function modelFacts(model) {
  const opsets = inPairs(model.opsets).map(([name, version]) => `${name || "ai.onnx"} ${version}`);
  return facts([
    ["Producer", `${model.producer ?? ""} ${model.producerVersion ?? ""}`.trim()],
    ["Opsets", opsets.join(", ")],
    ["IR version", String(model.irVersion)],
    ["No shapes", model.whyNoShapes],
  ]);
}

function interfaceSections(group, viewer) {
  const vertices = group.kind === "scope" ? group.scope.vertices : [];
  const list = (kind, valueOf) => longList(
    vertices.filter((each) => each.kind === kind && !each.isRemoved).map(valueOf).filter(Boolean),
    (value) => valueEntry(value, viewer, {}),
    4,
  );
  return [
    section("Inputs", list(Kind.input, (vertex) => vertex.outputs[0])),
    section("Outputs", list(Kind.output, (vertex) => vertex.inputs[0])),
  ];
}

function relativeSections(group, viewer) {
  const { model, tree } = viewer;
  const groupRow = (other) => html("div", {}, groupLink(other, viewer));
  const alike = group.repeat?.groups.filter((each) => each !== group) ?? [];
  const functions = group === tree.roots[0] ? model.scopes.filter((scope) => scope.isFunction) : [];
  const { owner, callers } = group.scope;
  const users = group.kind === "scope" ? [owner, ...callers].filter(Boolean) : [];
  return [
    section("Alike", longList(alike, groupRow, 6)),
    section("Used by", longList(users, (user) => html("div", {}, vertexLink(user, viewer)), 6)),
    section("Functions", longList(functions.map((scope) => tree.roots[scope.id]), groupRow)),
  ];
}

export function levelPanel(group, viewer) {
  const { model, tree } = viewer;
  const isTop = group === tree.roots[0];
  const nodes = nodesOf(group);
  const operators = census(nodes);
  const boundary = group.group && group.scope.id === 0 ? boundaryOf(group) : null;
  const metadata = isTop ? inPairs(model.metadata) : [];
  return [
    html("h2", {}, viewer.titleOf(group)),
    html("p", { class: "name" }, group.path !== group.title && group.path && `${group.path} · `,
      countText(nodes.length, "node")),
    boundary?.outputs.length > 0 && html("p", {},
      html("button", { id: "cut-level", click: () => viewer.go(boundary) }, "Mark for extraction")),
    isTop && modelFacts(model),
    overlaySection(group, viewer),
    costSection(group, viewer),
    interfaceSections(group, viewer),
    relativeSections(group, viewer),
    section("Operators", html("p", { class: "census" }, operators.slice(0, 200).map(([op, each]) =>
      html("span", {}, op, " ", faint(each))))),
    section("Metadata", longList(metadata, ([key, value]) => facts([[key, excerptText(value)]]))),
    isTop && section("Keys", facts(KEYS)),
  ];
}
