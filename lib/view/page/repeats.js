// Which groups of a level are alike: they have the same operators and the same shapes of weights.
import { forEachNode, isGroup } from "./groups.js";
import { Kind, standIn } from "./model.js";

// Exporters add and drop these as the neighbours of a layer allow.
const INCIDENTAL = new Set(["Cast", "Expand", "Identity", "Reshape", "Slice", "Unsqueeze"]);

function workingNodes(group) {
  const nodes = [];
  forEachNode(group, (node) => {
    if (!node.isFixed && !node.isShape && !node.isRemoved) nodes.push(node);
  });
  return nodes;
}

function signatureOf(nodes) {
  const wordOf = ({ op, inputs }) => op +
    inputs.filter((value) => value?.source?.isStored).map((value) => value.type.dims).join(";");
  return nodes.filter((node) => !INCIDENTAL.has(node.op)).map(wordOf).sort().join();
}

// What all layers share, such as a mask, is prepared in the first of them: by the nodes that are
// read both there and elsewhere or only for their shape, and by those that serve only these.
function withoutSharedWork(nodes) {
  const own = new Set(nodes);
  const readersOf = (node) => node.outputs.flatMap((value) => value.readers)
    .filter((reader) => reader.kind === Kind.node && !reader.isShape && !reader.isRemoved)
    .map((reader) => standIn(reader, node.scope));
  const isReadOnBothSides = (node) => new Set(readersOf(node).map((r) => own.has(r))).size === 2;
  const givesOnlyShape = ({ outputs }) =>
    outputs.every((value) => value.readers.every((reader) => reader.isShape));
  const shared = new Set(nodes.filter((node) => isReadOnBothSides(node) || givesOnlyShape(node)));
  for (const { inputs } of shared) {
    for (const source of inputs.map((value) => value?.source).filter((each) => own.has(each))) {
      if (readersOf(source).every((reader) => shared.has(reader))) shared.add(source);
    }
  }
  return shared.size < nodes.length / 2 ? nodes.filter((node) => !shared.has(node)) : nodes;
}

export function findRepeats(level) {
  const groups = level.items.filter(isGroup);
  const signatures = groups.map((group) => signatureOf(workingNodes(group)));
  const alike = new Map(signatures.map((signature) => [signature, []]));
  groups.forEach((group, at) => {
    const signature = signatures[at];
    const isAlone = signatures.indexOf(signature) === signatures.lastIndexOf(signature);
    const rest = isAlone ? signatureOf(withoutSharedWork(workingNodes(group))) : signature;
    if (rest) (alike.get(rest) ?? alike.get(signature)).push(group);
  });
  for (const each of [...alike.values()].filter(({ length }) => length > 1)) {
    each.forEach((group, index) => (group.repeat = { index, groups: each }));
  }
}
