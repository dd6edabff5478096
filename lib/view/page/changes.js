// A diff: what was removed joins the model's graph, and each change gets its words.
import { Kind, addReader, portName, readModel } from "./model.js";
import { attributeText, countText, excerptText, figureText, tensorText } from "./text.js";

const Aspect = {
  irVersion: 1,
  opset: 2,
  metadata: 3,
  function: 4,
  inputOrder: 5,
  outputOrder: 6,
  name: 7,
  type: 8,
  position: 9,
  value: 10,
  attribute: 11,
  input: 12,
  output: 13,
};

function entryOf(pairs, isKey) {
  const at = pairs.findIndex((item, index) => index % 2 === 0 && isKey(item));
  return at < 0 ? null : String(excerptText(pairs[at + 1]));
}

function interfaceOf(scope, kind) {
  return scope.vertices.filter((vertex) => vertex.kind === kind);
}

function sourceText(value) {
  if (!value?.source) return value ? `${value.name} (undefined)` : null;
  const { kind, op } = value.source;
  if (kind === Kind.initializer || op === "Constant") return tensorText(value.type);
  return kind === Kind.node ? `${value.name} from ${op}` : value.name;
}

// What a detail is about, and a function that gives one side's text from its model or vertex.
function subjectOf([aspect, port, name], vertex) {
  const labels = (kind) => (model) =>
    interfaceOf(model.scopes[0], kind).map((each) => each.label).join(", ");
  const typeOf = (side) => tensorText(side.outputs[0].type);
  const domain = name || "ai.onnx";
  switch (aspect) {
    case Aspect.irVersion: return ["IR version", (model) => String(model.irVersion)];
    case Aspect.opset:
      return [`opset ${domain}`, ({ opsets }) =>
        entryOf(opsets, (key) => (key || "ai.onnx") === domain)];
    case Aspect.metadata:
      return [`metadata ${name}`, ({ metadata }) => entryOf(metadata, (key) => key === name)];
    case Aspect.function:
      return [`function ${name}`, (model) =>
        (model.scopes.some((scope) => scope.isFunction && scope.name === name) ? name : null)];
    case Aspect.inputOrder: return ["order of inputs", labels(Kind.input)];
    case Aspect.outputOrder: return ["order of outputs", labels(Kind.output)];
    case Aspect.name: return ["name", (side) => side.label];
    case Aspect.position:
      return ["position", (side) => String(interfaceOf(side.scope, side.kind).indexOf(side))];
    case Aspect.attribute:
      return [name, (side) =>
        side.attributes.filter(([key]) => key === name).map(attributeText)[0]];
    case Aspect.input:
      return [
        vertex.kind === Kind.node ? portName(vertex, "input", port) ?? `input ${port}` : "source",
        (side) => sourceText(side.inputs[port]),
      ];
    case Aspect.output: return [`output ${port}`, (side) => side.outputs[port]?.name];
    case Aspect.type: return ["type", typeOf];
    default: return ["value", typeOf];
  }
}

function describeDetail(detail, before, after) {
  const [what, textOf] = subjectOf(detail, after);
  const [, , , differing, largest] = detail;
  const note = differing !== undefined &&
    `${countText(Number(differing), "value")} changed, by at most ${figureText(Number(largest))}`;
  return { what, before: textOf(before) || null, after: textOf(after) || null, note };
}

function adoptRemoved(model, earlier, data) {
  const partnerOf = (vertex) => model.vertices[data.vertexPartners[vertex.id]];
  const scopeOf = (scope) => model.scopes[data.scopePartners[scope.id]] ?? scope;
  const successorOf = (value) => (value?.source && partnerOf(value.source)?.outputs[value.port]);
  const removed = earlier.vertices.filter((vertex) => !partnerOf(vertex));
  for (const vertex of removed) {
    vertex.isRemoved = true;
    for (const value of vertex.inputs.map(successorOf).filter(Boolean)) addReader(value, vertex);
    vertex.inputs = vertex.inputs.map((value) => successorOf(value) ?? value);
    vertex.bodies = vertex.bodies.map(scopeOf);
    if (scopeOf(vertex.scope) !== vertex.scope) scopeOf(vertex.scope).vertices.push(vertex);
    vertex.scope = scopeOf(vertex.scope);
    for (const value of vertex.outputs) {
      value.readers = value.readers.map((reader) => partnerOf(reader) ?? reader);
    }
  }
  for (const vertex of earlier.vertices.filter(partnerOf)) {
    const former = vertex.inputs.filter((value) => value?.source?.isRemoved);
    if (former.length) partnerOf(vertex).formerInputs = former;
  }
  const removedScopes = earlier.scopes.filter((scope) => scopeOf(scope) === scope);
  for (const scope of removedScopes) {
    const owner = scope.owner && partnerOf(scope.owner);
    if (owner) [scope.owner, owner.bodies] = [owner, [...owner.bodies, scope]];
    scope.callers = scope.callers.map((caller) => partnerOf(caller) ?? caller);
  }
  for (const scope of removedScopes) scope.id = model.scopes.push(scope) - 1;
  for (const vertex of removed) vertex.id = model.vertices.push(vertex) - 1;
}

// Returns the changes, each with a verdict, details, and a vertex unless it is to the whole model.
export function mergeChanges(model, data) {
  const earlier = readModel(data.before, data);
  const changes = data.changes.map(([from, to, ...details]) => {
    const [before, after] = [earlier.vertices[from], model.vertices[to]];
    const isOneSided = Boolean(before) !== Boolean(after);
    return {
      vertex: after ?? before,
      verdict: isOneSided ? (after ? "added" : "removed") : "changed",
      details: details.map((detail) => describeDetail(detail, before ?? earlier, after ?? model)),
    };
  });
  adoptRemoved(model, earlier, data);
  return changes;
}
