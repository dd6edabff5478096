// The tree of levels. A group's items are nodes and groups, in the order in which they run.
import { Kind, needsOf } from "./model.js";
import { narrowParts } from "./narrows.js";

const MOST_ITEMS = 80;
const MOST_ITEMS_WITHOUT_LAYERS = 40;
const MOST_LOOSE_NODES = 2; // a layer of so few is not worth a click
const MOST_PLAIN_ITEMS = 16; // so few need no bundles
const SHORTEST_BUNDLE = 6;

export function isGroup(item) {
  return item.items !== undefined;
}

// Visit the nodes of a group at any depth, hidden ones too.
export function forEachNode(item, visit) {
  if (isGroup(item)) for (const inner of item.items) forEachNode(inner, visit);
  else visit(item);
}

function newGroup(kind, scope, path, items = []) {
  // `base` is the start that the paths of all its items share.
  const names = { path, base: path, key: "", title: "" };
  return { kind, scope, items, ...names, group: null, shown: 0, repeat: null };
}

function groupByLayer(scope) {
  const root = newGroup("scope", scope, "");
  const groups = new Map([[null, root]]);
  const groupOf = (layer) => {
    if (!groups.has(layer)) groups.set(layer, newGroup("layer", scope, layer.path));
    return groups.get(layer);
  };
  const placed = new Set([null]);
  const nodes = scope.vertices.filter((vertex) => vertex.kind === Kind.node);
  const place = (layer) => {
    if (placed.has(layer)) return;
    placed.add(layer);
    place(layer.outer);
    groupOf(layer.outer).items.push(groupOf(layer));
  };
  for (const node of nodes) {
    place(node.layer);
    groupOf(node.layer).items.push(node);
  }
  return root;
}

// What tells a path from that of the level around it. A bare number says too little.
export function relativePath(path, outer) {
  const shared = outer && sharedStart([`${outer}.`, path]);
  const rest = shared ? path.slice(shared.length + 1) : path;
  return /^\d/.test(rest) && shared ? `${shared.split(/[./]/).pop()}.${rest}` : rest;
}

function sharedStart(paths) {
  let start = paths[0];
  const isWithin = (path) => path.startsWith(start) && "./".includes(path[start.length] ?? "$");
  while (start && !paths.every(isWithin)) start = start.replace(/[./]?[^./]*$/, "");
  return start;
}

export class Tree {
  constructor(model, { showsShapes, showsRemoved }) {
    this.showsShapes = showsShapes;
    this.showsRemoved = showsRemoved;
    this.byKey = new Map();
    this.tinyLayers = new Set();
    this.roots = model.scopes.map((scope) => this.build(scope));
  }

  exists(vertex) {
    return this.showsRemoved || !vertex.isRemoved;
  }

  // Constants are written into the boxes of their readers.
  shows(item) {
    if (isGroup(item)) return item.shown > 0;
    return this.exists(item) && !item.isStored && (this.showsShapes || !item.isShape);
  }

  sizeOf(item) {
    return isGroup(item) ? item.shown : Number(this.shows(item));
  }

  build(scope) {
    const root = groupByLayer(scope);
    const hasLayers = root.items.some(isGroup);
    this.flatten(root);
    this.divide(root, hasLayers ? MOST_ITEMS : MOST_ITEMS_WITHOUT_LAYERS);
    root.key = scope.id ? `@${scope.id}` : "";
    root.title = scope.name;
    for (const vertex of scope.vertices) vertex.group = root;
    this.name(root, root.key);
    return root;
  }

  // Open the layers that are tiny, and one that only wraps the rest.
  flatten(group) {
    for (const inner of group.items.filter(isGroup)) this.flatten(inner);
    group.shown = group.items.reduce((sum, item) => sum + this.sizeOf(item), 0);
    const layers = group.items.filter((item) => item.shown > MOST_LOOSE_NODES);
    const inLayers = layers.reduce((sum, layer) => sum + layer.shown, 0);
    const isWrapper = (layer) => {
      const own = layer.items.filter((item) => !isGroup(item) && this.shows(item)).length;
      const isMost = layer.shown > inLayers * 0.6;
      const isHollow = own <= layer.shown / 3;
      return layer.shown === group.shown || (isMost && isHollow && layers.length <= 4);
    };
    if (group.shown <= MOST_LOOSE_NODES) this.tinyLayers.add(group.path);
    group.items = group.items.flatMap((item) =>
      (isGroup(item) && (item.shown <= MOST_LOOSE_NODES || isWrapper(item)) ? item.items : [item]));
    const paths = group.items.filter(isGroup).map((layer) => layer.path);
    if (paths.length > 1) group.base = sharedStart(paths);
  }

  // The first and last position in `row` of each value that is computed there.
  spansOf(row) {
    const spans = new Map();
    row.forEach((item, position) => forEachNode(item, (node) => {
      if (!this.shows(node)) return;
      for (const value of needsOf(node)) if (spans.has(value)) spans.get(value)[1] = position;
      for (const value of node.outputs) spans.set(value, [position, position]);
    }));
    return spans.values();
  }

  // The runs of nodes among many layers, such as those that make a mask, hide the outline.
  looseRuns(row, group) {
    const isWeight = (value) => value?.source?.isStored && value.type.dims?.length > 1;
    const isLoose = (item) => !isGroup(item) && !item.inputs.some(isWeight);
    const loose = row.filter((item) => !isGroup(item)).length;
    const isOutline = row.length - loose >= 2 && loose <= group.shown / 3;
    if (!isOutline || row.length <= MOST_PLAIN_ITEMS) return [];
    const runs = [];
    for (let first = 0, end = 0; first < row.length; first = end + 1) {
      for (end = first; end < row.length && isLoose(row[end]);) end++;
      if (end - first >= SHORTEST_BUNDLE) runs.push([first, end]);
    }
    return runs;
  }

  // Make a part of each range of `row`. A hidden node goes with the next that is shown.
  wrap(group, row, ranges) {
    const parts = new Map();
    for (const [first, end] of ranges) {
      const part = { ...newGroup("part", group.scope, group.path), base: group.base };
      for (let position = first; position < end; position++) parts.set(position, part);
    }
    const items = [];
    let position = 0;
    for (const item of group.items) {
      const part = parts.get(Math.min(position, row.length - 1));
      if (part && !part.items.length) items.push(part);
      (part ? part.items : items).push(item);
      if (part) part.shown += this.sizeOf(item);
      if (item === row[position]) position++;
    }
    group.items = items;
  }

  divide(group, limit) {
    let row = group.items.filter((item) => this.shows(item));
    const runs = group.kind === "part" ? [] : this.looseRuns(row, group);
    if (runs.length) {
      this.wrap(group, row, runs);
      row = group.items.filter((item) => this.shows(item));
    }
    if (row.length > limit) this.wrap(group, row, narrowParts(row.length, this.spansOf(row)));
    for (const inner of group.items.filter(isGroup)) this.divide(inner, MOST_ITEMS);
  }

  name(group, prefix) {
    this.byKey.set(group.key, group);
    let partCount = 0;
    for (const item of group.items) {
      item.group = group;
      if (!isGroup(item)) continue;
      const isPart = item.kind === "part";
      item.key = isPart ? `${group.key}~${++partCount}` : `${prefix}/${item.path}`;
      const number = group.kind === "part" ? `${group.number}.${partCount}` : partCount;
      item.number = number;
      item.title = isPart ? `Part ${number}` : relativePath(item.path, group.base);
      this.name(item, prefix);
      const layers = isPart ? item.items.filter((inner) => inner.kind === "layer") : [];
      if (layers.length > 1) item.title = `${layers[0].title} … ${layers.pop().title}`;
    }
  }

  // The vertex whose box shows this one: for a constant, a reader.
  holderOf(vertex) {
    let holder = vertex;
    for (let hops = 0; holder.isStored && hops < 8; hops++) {
      const readers = holder.outputs[0].readers.filter((reader) => this.exists(reader));
      holder = readers.find((reader) => this.shows(reader)) ?? readers[0] ?? holder;
    }
    return holder;
  }

  // The level around a group. That of a function is the one from which it was last entered.
  outerOf(group) {
    const { owner, caller, callers, id } = group.scope;
    if (group.group || id === 0) return group.group;
    return (owner ?? caller ?? callers[0])?.group ?? this.roots[0];
  }

  // From the main graph down to this group. A function that calls itself ends it.
  trailOf(group) {
    const trail = new Set();
    for (let level = group; level && !trail.has(level); level = this.outerOf(level)) {
      trail.add(level);
    }
    return [...trail.add(this.roots[0])].reverse();
  }

  // The group with this key, or failing that the nearest around it.
  find(key) {
    let rest = key;
    while (!this.byKey.has(rest)) rest = rest.replace(/[./~@]?[^./~@]*$/, "");
    return this.byKey.get(rest);
  }
}
