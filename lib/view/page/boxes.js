// What each box says: its style, and its lines of text.
import { forEachNode, isGroup, relativePath } from "./groups.js";
import { Kind, portName } from "./model.js";
import { attributeText, countText, ending, shorten, typeText, valuesText } from "./text.js";

// Colours alone depend on these. They are in the order of what says most about a layer.
const FAMILIES = Object.entries({
  product: /Conv|MatMul|Gemm|Einsum|Attention|^(LSTM|GRU|RNN)$/,
  norm: /Norm|Softmax|^LRN$/,
  pool: /Pool|^Reduce|^Arg|^TopK$|^Resize$|^RoiAlign$|^NonMax/,
  activation: /elu$|^Elu$|Sigmoid|Swish|^(Tanh|Erf|Clip|Mish|Softplus)$/,
  move: /^(Reshape|Transpose|Concat|Split|Slice|Squeeze|Unsqueeze|Flatten|Expand|Tile|Pad)$/,
});
const TELLING_ATTRIBUTES = ["perm", "axis", "axes", "strides", "group", "equation", "mode"];
const MOST_ROWS = 4;

function familyOf(op) {
  const index = FAMILIES.findIndex(([, operators]) => operators.test(op));
  return index < 0 ? { name: "other", rank: 3.5 } : { name: FAMILIES[index][0], rank: index };
}

// The nodes that a group has, or if a diff removed them all, those that it had.
export function nodesOf(group) {
  const [present, removed] = [[], []];
  forEachNode(group, (node) => (node.isRemoved ? removed : present).push(node));
  return present.length || !group.group ? present : removed;
}

// How many there are of each operator.
export function census(nodes) {
  const operators = new Map();
  for (const { op } of nodes) operators.set(op, (operators.get(op) ?? 0) + 1);
  return [...operators].sort((a, b) => b[1] - a[1]);
}

function groupLines(group, viewer) {
  const nodes = nodesOf(group);
  const telling = census(nodes.filter((node) => viewer.tree.shows(node)))
    .sort((a, b) => familyOf(a[0]).rank - familyOf(b[0]).rank)
    .slice(0, 3)
    .map(([op, count]) => shorten(op.replace("Normalization", "Norm"), 18) +
      (count > 1 ? ` ×${count}` : ""));
  const { repeat } = group;
  const size = [
    countText(nodes.length, "node"),
    viewer.weightText(group),
    repeat && `${repeat.index + 1} of ${repeat.groups.length} alike`,
  ];
  return [
    { style: "title", text: shorten(group.title, 40) },
    { style: "note", text: telling.join(", ") },
    { style: "note", text: size.filter(Boolean).join(" · ") },
  ];
}

function operandText({ type, source }) {
  const values = valuesText(type)?.replace(/-?922337203685477580[78]/g, (limit) =>
    (limit.startsWith("-") ? "min" : "max"));
  if (values && values.length <= 36 && /[^?[\], ]/.test(values)) return values;
  return source.isStored ? shorten(typeText(type), 36) : "from shapes";
}

function operandLines(node, tree) {
  const lines = node.inputs.flatMap((value, port) => {
    const source = value?.source;
    if (!source || tree.shows(source)) return [];
    const text = `${portName(node, "input", port)}  ${operandText(value)}`;
    return [{ style: "note", text, source }];
  });
  const rest = { style: "note", text: `and ${lines.length - MOST_ROWS + 1} more` };
  return lines.length > MOST_ROWS ? [...lines.slice(0, MOST_ROWS - 1), rest] : lines;
}

function attributeLines(node) {
  return node.attributes
    .filter(([name]) => TELLING_ATTRIBUTES.includes(name))
    .map((attribute) => [attribute[0], attributeText(attribute)])
    .filter(([name, text]) => !["strides", "group"].includes(name) || /[02-9]|11/.test(text))
    .map(([name, text]) => ({ style: "note", text: `${name}  ${shorten(text, 32)}` }));
}

function doorLine(body) {
  return { style: "door", text: `${body.isFunction ? "function" : ending(body.name, 30)} ▸`, body };
}

function nodeLines(node, tree) {
  const layer = tree.tinyLayers.has(node.layer?.path) &&
    relativePath(node.layer.path, node.group.base);
  return [
    { style: "title", text: shorten(node.op, 36) },
    ...(layer ? [{ style: "layer", text: shorten(layer, 36) }] : []),
    ...operandLines(node, tree),
    ...attributeLines(node),
    ...node.bodies.slice(0, 8).map(doorLine),
  ];
}

// The model's inputs or outputs that an end stands for.
export function interfaceAt({ end, values }) {
  if (end === "source") {
    return values.map((value) => value.source).filter((source) => source?.kind === Kind.input);
  }
  const readers = end === "sink" ? values.flatMap((value) => value.readers) : [];
  return readers.filter((reader) => reader.kind === Kind.output);
}

// Exporters name a value after the path of its node, whose end says the most.
function valueLabel({ name, source }) {
  const isComputed = source?.kind === Kind.node;
  return ending(isComputed ? name.replace(/^\/.*\/(?=[^/]+\/[^/]+$)|_output_0$/g, "") : name, 32);
}

function titleOf(box) {
  if (!box.item) return valueLabel(box.values[0]);
  return shorten(isGroup(box.item) ? box.item.title : box.item.op, 22);
}

function listLines(texts) {
  const rest = texts.length > 3 ? [`and ${texts.length - 2} more`] : texts.slice(2);
  return [...texts.slice(0, 2), ...rest].map((text) => ({ style: "name", text }));
}

function distantLines(box) {
  const lineOf = (arrow) => {
    const [sign, other] = arrow.to === box ? ["↳", arrow.from] : ["→", arrow.to];
    const types = describeArrow(arrow);
    const name = titleOf(other) + (other.values.length > 1 ? ` +${other.values.length - 1}` : "");
    const text = `${sign} ${name}  ${types[0].text}${types.length > 1 ? ", …" : ""}`;
    return { style: "distant", text, values: [...arrow.values], source: interfaceAt(other)[0] };
  };
  const values = box.distant.slice(MOST_ROWS + 1).flatMap((arrow) => [...arrow.values]);
  const lines = box.distant.slice(0, MOST_ROWS + 1).map(lineOf);
  const rest = { style: "distant", text: `and ${values.length} more`, values };
  return values.length ? [...lines, rest] : lines;
}

export function describeBox(box, viewer) {
  const { item, end, values } = box;
  if (end) {
    const isInterface = interfaceAt(box).length > 0;
    const style = `end ${end} ${isInterface ? "interface" : ""} ${values[0].source ? "" : "fault"}`;
    return { style, hint: values[0].name, lines: listLines(values.map(valueLabel)) };
  }
  if (isGroup(item)) {
    const style = `group ${item.kind} ${item.repeat ? "repeated" : ""}`;
    return { style, hint: item.path, lines: [...groupLines(item, viewer), ...distantLines(box)] };
  }
  const family = item.isShape ? "shape" : familyOf(item.op).name;
  const lines = [...nodeLines(item, viewer.tree), ...distantLines(box)];
  return { style: `node ${family}`, hint: item.label, lines };
}

function withFloorSigns(text) {
  return text.replace(/floor\((\([^()]*\)\/\d+|[^()]*)\)/g, "⌊$1⌋");
}

export function describeArrow({ values }) {
  const counts = new Map();
  for (const { type } of values) counts.set(typeText(type), (counts.get(typeText(type)) ?? 0) + 1);
  const texts = [...counts].map(([type, count]) =>
    `${count > 1 ? `${count} × ` : ""}${shorten(withFloorSigns(type), 64)}`);
  return listLines(texts).map(({ text }) => ({ style: "type", text }));
}
