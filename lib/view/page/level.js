// One level as boxes and arrows. A box is a node, a group, or values that come in or go out.
import { forEachNode } from "./groups.js";
import { Kind, needsOf, standIn } from "./model.js";
import { findRepeats } from "./repeats.js";

const MOST_SINGLE_ENDS = 8;
const MOST_SIDE_ENDS = 3;
const MOST_FANNED = 3;
const LONGEST_ARROW = 8;
const MOST_TOTAL_LENGTH = 600;

function entryIn(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

export class Level {
  constructor(tree, group) {
    findRepeats(group);
    this.tree = tree;
    this.group = group;
    this.boxes = [];
    this.joints = new Map();
    this.boxOf = new Map();
    for (const item of group.items.filter((each) => tree.shows(each))) {
      const box = this.addBox({ item });
      forEachNode(item, (node) => tree.shows(node) && this.boxOf.set(node, box));
    }
    const [entering, leaving] = this.connectNodes();
    this.untangle();
    if (group.kind === "scope") this.addInterface(entering, leaving);
    this.addEnds(entering, "source");
    this.addEnds(leaving, "sink");
    this.untangleSources();
    this.foldEnds("source", "from", "to");
    this.foldEnds("sink", "to", "from");
    this.boxes = this.boxes.filter((box) => !box.isFolded);
    this.arrows = [...this.joints.values()];
  }

  addBox(content) {
    const id = this.boxes.length;
    const box = { id, item: null, end: null, values: [], distant: [], ...content };
    this.boxes.push(box);
    return box;
  }

  join(from, to, value, isRemoved) {
    const key = `${from.id} ${to.id} ${isRemoved}`;
    const newArrow = () => ({ key, from, to, isRemoved, values: new Set() });
    entryIn(this.joints, key, newArrow).values.add(value);
  }

  // Returns the values that enter and that leave, each with its boxes here, and for each of those
  // whether only removed nodes use it.
  connectNodes() {
    const { tree, group: { scope } } = this;
    const [entering, leaving] = [new Map(), new Map()];
    const leaves = (reader) => tree.shows(reader) && !this.boxOf.has(standIn(reader, scope));
    for (const [node, box] of this.boxOf) {
      for (const value of needsOf(node)) {
        if (!value || (value.source && !tree.shows(value.source))) continue;
        const from = this.boxOf.get(value.source);
        const isRemoved = node.isRemoved || Boolean(value.source?.isRemoved);
        const users = from ? null : entryIn(entering, value, () => new Map());
        if (users) users.set(box, isRemoved && users.get(box) !== false);
        else if (from !== box) this.join(from, box, value, isRemoved);
      }
      for (const value of node.outputs) {
        const readers = value.readers.filter(leaves);
        const isRemoved = node.isRemoved || readers.every((reader) => reader.isRemoved);
        if (readers.length) leaving.set(value, new Map([[box, isRemoved]]));
      }
    }
    return [entering, leaving];
  }

  // Inputs that nothing shown reads, and outputs that no node here computes.
  addInterface(entering, leaving) {
    for (const vertex of this.group.scope.vertices.filter((each) => this.tree.exists(each))) {
      if (vertex.kind === Kind.input) entryIn(entering, vertex.outputs[0], () => new Map());
      const value = vertex.kind === Kind.output ? vertex.inputs[0] : null;
      if (value) entryIn(leaving, value, () => new Map());
    }
  }

  // Where there are many, the values that meet the same boxes share one end.
  addEnds(neighbours, end) {
    const ends = new Map();
    for (const [value, boxes] of neighbours) {
      const together = [...boxes].map(([box, isRemoved]) => `${box.id} ${isRemoved}`).join();
      const key = neighbours.size > MOST_SINGLE_ENDS ? together : value;
      const box = entryIn(ends, key, () => this.addBox({ end }));
      box.values.push(value);
      for (const [other, isRemoved] of boxes) {
        if (end === "source") this.join(box, other, value, isRemoved);
        else this.join(other, box, value, isRemoved);
      }
    }
  }

  // An arrow from afar is not drawn, but written into the box of its reader.
  cutShort(arrows, side = "to") {
    for (const arrow of arrows) {
      this.joints.delete(arrow.key);
      arrow[side].distant.push(arrow);
    }
  }

  // The arrows after the first from each box that feeds many groups, as a mask feeds every layer.
  fans(arrows) {
    const bySource = new Map();
    for (const arrow of arrows) entryIn(bySource, arrow.from, () => []).push(arrow);
    const weightOf = (arrow) => (arrow.to.item.items ? 1 : 1 / 3);
    return [...bySource.values()]
      .filter((fan) => fan.reduce((sum, arrow) => sum + weightOf(arrow), 0) > MOST_FANNED)
      .flatMap((fan) => fan.sort((a, b) => a.to.id - b.to.id).slice(1));
  }

  // Only arrows that pass other boxes are in the way, so parallel branches keep theirs.
  untangle() {
    const arrows = [...this.joints.values()].sort((a, b) => a.to.id - b.to.id);
    const depths = this.boxes.map(() => 0);
    this.depths = depths;
    for (const { from, to } of arrows) {
      if (from.id < to.id) depths[to.id] = Math.max(depths[to.id], depths[from.id] + 1);
    }
    const lengthOf = ({ from, to }) => Math.abs(depths[to.id] - depths[from.id]);
    this.cutShort(this.fans(arrows).filter((arrow) => lengthOf(arrow) > 1));
    const rest = arrows.filter((arrow) => this.joints.has(arrow.key));
    const isTangled = rest.reduce((sum, arrow) => sum + lengthOf(arrow), 0) > MOST_TOTAL_LENGTH;
    if (isTangled) this.cutShort(rest.filter((arrow) => lengthOf(arrow) > LONGEST_ARROW));
  }

  // Many ends beside the main path, such as those of a cache, would bend it into a staircase.
  foldEnds(end, outer, inner) {
    const arrows = [...this.joints.values()];
    const path = arrows.filter(({ from, to }) => from.item && to.item);
    const onPath = new Set(path.map((arrow) => arrow[inner]));
    const byEnd = new Map();
    for (const arrow of arrows.filter((each) => each[outer].end === end)) {
      entryIn(byEnd, arrow[outer], () => []).push(arrow);
    }
    const beside = [...byEnd].filter(([, own]) => own.every((arrow) => onPath.has(arrow[inner])));
    const isCrowded = beside.length > MOST_SIDE_ENDS;
    for (const [box, own] of beside) {
      box.isFolded = isCrowded || (own.length > 1 && this.group.kind !== "scope");
      if (box.isFolded) this.cutShort(own, inner);
    }
  }

  untangleSources() {
    const arrows = [...this.joints.values()].filter((arrow) => arrow.from.end === "source");
    const highest = new Map();
    for (const { from, to } of arrows) {
      highest.set(from, Math.min(highest.get(from) ?? Infinity, this.depths[to.id]));
    }
    const isLower = ({ from, to }) => this.depths[to.id] > highest.get(from);
    this.cutShort(this.fans(arrows).filter(isLower));
  }
}
