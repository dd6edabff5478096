// The side panel for a node or for values.
import { canCutAt } from "./cut.js";
import { facts, faint, html, link, longList, section } from "./dom.js";
import { Kind, portName } from "./model.js";
import { MEASURES, totalText } from "./overlays.js";
import { AttributeKind, attributeText, countText, ending, tensorText } from "./text.js";

export function vertexLink(vertex, viewer, room = 42) {
  const name = faint(ending(vertex.label, Math.max(16, room - vertex.op.length)));
  const content = html("span", { title: vertex.label }, html("b", {}, vertex.op), " ", name);
  return link(() => viewer.select({ vertex }), content);
}

export function changeRows(details) {
  return facts(details.map(({ what, before, after, note }) => [what, [
    before !== after && before && html("del", {}, before),
    before !== after && after && html("ins", {}, after),
    before === after && !note && "differs",
    note && html("div", {}, note),
  ]]));
}

function findingSections(vertices, viewer) {
  return [...viewer.overlays.values()].map((overlay) => section(
    overlay.title,
    vertices.flatMap((vertex) => overlay.findingsOf.get(vertex) ?? []).slice(0, 20)
      .map(({ mark, text, details }) => [
        html("p", { class: `finding ${mark}` }, text ?? mark),
        changeRows(details ?? []),
      ]),
    vertices.map((vertex) => facts(overlay.rowsOf?.(vertex) ?? [])),
  ));
}

function cutButtons(value, viewer, words) {
  const button = (side, word) => html("button", {
    class: `mark-${side}`,
    "aria-pressed": viewer.place[side].includes(value),
    title: `Mark it as one of the ${side} of the part to extract`,
    click: () => viewer.mark(side, [value]),
  }, word);
  return canCutAt(value) &&
    html("span", { class: "marks" }, button("inputs", words[0]), button("outputs", words[1]));
}

function neighbours(arrow, vertices, viewer) {
  const shown = vertices.filter((vertex) => viewer.tree.exists(vertex));
  return longList(shown, (vertex) =>
    html("div", { class: "neighbour" }, faint(arrow), vertexLink(vertex, viewer)), 6);
}

export function valueEntry(value, viewer, { port, others }) {
  const name = ending(value.name, Math.max(16, 34 - (port?.length ?? 0)));
  return html(
    "div",
    { class: "port" },
    !value.source?.isStored && cutButtons(value, viewer, ["in", "out"]),
    port && html("span", { class: "port-name" }, port),
    link(() => viewer.select({ values: [value] }), html("span", { title: value.name }, name)),
    html("div", { class: "type" }, value.source ? tensorText(value.type) : "Nothing defines it"),
    others,
  );
}

function inputEntry(value, port, viewer) {
  const sources = value.source && !value.source.isStored ? [value.source] : [];
  return valueEntry(value, viewer, { port, others: neighbours("←", sources, viewer) });
}

function costRows(node, viewer) {
  if (!node.cost || node.isRemoved) return [];
  const rows = MEASURES.map(({ key, short }, index) => {
    const [amount, unknown] = node.cost[index];
    const formula = typeof amount === "string" && faint(`  ${amount}`);
    return (amount || unknown) && [short, [totalText(viewer.overlays.get(key), node), formula]];
  });
  return [...rows, ["Unknown", node.cost[3]]];
}

function nodePanel(node, viewer) {
  const ports = (values) =>
    values.map((value, port) => [value, port]).filter(([value]) => value?.name);
  const attributes = node.attributes.filter(([, kind]) => kind !== AttributeKind.graph);
  return [
    html("h2", {}, node.op, node.operator[1] && faint(`  ${node.operator[1]}`)),
    html("p", { class: "name" }, node.label),
    findingSections([node], viewer),
    section("Inside", node.bodies.map((body) =>
      html("div", {}, link(() => viewer.enterBody(node, body), `${body.name} ▸`)))),
    section("Attributes", facts(attributes.map((each) => [each[0], attributeText(each)]))),
    section("Inputs", longList(ports(node.inputs), ([value, port]) =>
      inputEntry(value, portName(node, "input", port), viewer))),
    section("Read by its subgraphs", longList(node.captures, (value) =>
      inputEntry(value, null, viewer))),
    section("Outputs", longList(ports(node.outputs), ([value, port]) => valueEntry(value, viewer, {
      port: portName(node, "output", port),
      others: neighbours("→", value.readers, viewer),
    }))),
    section("Cost", facts(costRows(node, viewer))),
  ];
}

function valuePanel(value, viewer) {
  const { source, readers } = value;
  const outputs = readers.filter((reader) => reader.kind === Kind.output);
  const nodes = readers.filter((reader) => reader.kind === Kind.node);
  const isComputed = !source || source.kind === Kind.node;
  const declared = outputs.map((output) => tensorText(output.outputs[0].type))
    .find((text) => text !== tensorText(value.type) && text !== "?");
  return [
    html("h2", {}, isComputed ? (outputs.length ? "Output" : "Value") : source.op),
    html("p", { class: "name" }, value.name),
    html("p", { class: "type" }, source ? tensorText(value.type) : "Nothing defines it"),
    declared && html("p", { class: "faint" }, `Declared as ${declared}`),
    html("p", {}, cutButtons(value, viewer, ["Mark as input", "Mark as output"])),
    findingSections(isComputed ? outputs : [source, ...outputs], viewer),
    section("Producer", source && isComputed && neighbours("←", [source], viewer)),
    section("Default", !isComputed && source.inputs[0] && tensorText(source.inputs[0].type)),
    section("Readers", neighbours("→", nodes, viewer)),
  ];
}

export function selectionPanel({ vertex, values }, viewer) {
  if (vertex?.kind === Kind.node) return nodePanel(vertex, viewer);
  const shown = values ?? [(vertex.kind === Kind.output && vertex.inputs[0]) || vertex.outputs[0]];
  if (shown.length === 1) return valuePanel(shown[0], viewer);
  return [
    html("h2", {}, countText(shown.length, "value")),
    longList(shown, (value) => inputEntry(value, null, viewer), 40),
  ];
}
