// The part between the values that the user has marked, and the command that extracts it.
import { faint, fill, html, link } from "./dom.js";
import { forEachNode } from "./groups.js";
import { Kind, needsOf, standIn } from "./model.js";
import { UNPRINTABLE, countText, escapedBytes, shorten } from "./text.js";

export function canCutAt(value) {
  return Boolean(value.name && value.source) && value.source.scope.id === 0 &&
    !value.source.isRemoved && value.source.kind !== Kind.output;
}

function ownNeeds(vertex) {
  return [...vertex.inputs, ...vertex.captures].filter(Boolean);
}

// What `extract` keeps: all that the outputs need, back to the inputs.
export function findPart(model, inputs, outputs) {
  const main = model.scopes[0].vertices.filter((vertex) => !vertex.isRemoved);
  const ends = main.filter((vertex) => vertex.kind === Kind.output).flatMap(ownNeeds);
  const values = new Set(outputs.length ? outputs : ends);
  const given = new Set(inputs);
  const nodes = new Set();
  const further = [];
  for (const value of values) {
    const { source } = value;
    if (given.has(value) || nodes.has(source)) continue;
    if (!source || (source.kind === Kind.input && !source.inputs.length)) further.push(value);
    if (source?.kind !== Kind.node) continue;
    nodes.add(source);
    for (const need of ownNeeds(source)) values.add(need);
  }
  const unused = inputs.filter((value) => !values.has(value));
  return { inputs, outputs, nodes, values, unused, further: inputs.length ? further : [] };
}

// The values that enter and leave a group. What is computed from constants comes along instead.
export function boundaryOf(group) {
  const nodes = new Set();
  forEachNode(group, (node) => !node.isRemoved && !node.isFixed && nodes.add(node));
  const leaves = (reader) => !reader.isRemoved && !nodes.has(standIn(reader, group.scope));
  const outputs = [...nodes].flatMap((node) => node.outputs)
    .filter((value) => canCutAt(value) && value.readers.some(leaves));
  const inputs = [...nodes].flatMap(needsOf)
    .filter((value) => value && canCutAt(value))
    .filter((value) => !value.source.isFixed && !nodes.has(value.source));
  return { inputs: [...new Set(inputs)], outputs };
}

// For a POSIX shell. What cannot be shown or pasted goes in as $'\xNN'.
function shellWord(word) {
  if (/^[\w./:@%+-]+$/.test(word)) return word;
  const quoted = word.replace(/'/g, "'\\''");
  return `'${quoted.replace(UNPRINTABLE, (character) => `'$'${escapedBytes(character)}''`)}'`;
}

// A name has an option to itself, in which `extract` takes commas and stars as they stand.
export function extractCommand(file, { inputs, outputs, further }) {
  const asOperand = (path) => (path.startsWith("-") ? `./${path}` : path);
  const stem = file.split(/[/\\]/).pop().replace(/\.onnx$/, "");
  return [
    "onnxgraph",
    "extract",
    asOperand(file),
    asOperand(`${stem}_part.onnx`),
    ...inputs.flatMap((value) => ["--inputs", value.name]),
    ...outputs.flatMap((value) => ["--outputs", value.name]),
    ...(further.length ? ["--add-inputs"] : []),
  ].map(shellWord).join(" ");
}

// The clipboard's own interface is closed to a notebook's frame.
function copyText(element, button) {
  window.getSelection().selectAllChildren(element);
  fill(button, document.execCommand("copy") ? "Copied" : "Press Ctrl+C");
}

export function showCut(element, viewer) {
  const { part } = viewer;
  element.hidden = !part;
  if (!part) return;
  const names = (values) => values.slice(0, 4).map((value, index) => [
    index > 0 && ", ",
    link(() => viewer.select({ values: [value] }), shorten(value.name, 40)),
  ]).concat(values.length > 4 && ` and ${values.length - 4} more`);
  const command = html("code", { id: "command" }, extractCommand(viewer.model.name, part));
  fill(
    element,
    html(
      "p",
      {},
      html("strong", {}, countText(part.nodes.size, "node")),
      " from ", part.inputs.length ? names(part.inputs) : "the model's inputs",
      " to ", part.outputs.length ? names(part.outputs) : "the model's outputs",
      part.further.length > 0 && faint(". It also needs ", names(part.further)),
      part.unused.length > 0 && faint(". It does not need ", names(part.unused)),
    ),
    command,
    html("button", { id: "copy", click: (event) => copyText(command, event.target) }, "Copy"),
    html("button", { id: "clear", click: () => viewer.go({ inputs: [], outputs: [] }) }, "Clear"),
  );
}
