// The one owner of the page's state. Every action is a change of place, which update() then shows.
import { Camera } from "./camera.js";
import { mergeChanges } from "./changes.js";
import { canCutAt, findPart, showCut } from "./cut.js";
import { selectionPanel } from "./details.js";
import { byId, faint, fill, html, link } from "./dom.js";
import { decorate, drawLevel } from "./drawing.js";
import { Sizes } from "./formula.js";
import { Tree } from "./groups.js";
import { Level } from "./level.js";
import { Kind, arrange, readLayers, readModel } from "./model.js";
import { countFindings, makeOverlays, totalOf } from "./overlays.js";
import { readPlace, writePlace } from "./place.js";
import { findRepeats } from "./repeats.js";
import { levelPanel } from "./summary.js";
import { bytesText, printable, shorten } from "./text.js";

function sizesOf(model) {
  const costs = new Set(model.vertices.filter((each) => !each.isRemoved).map((each) => each.cost));
  const formulas = [...costs].flatMap((cost) => cost?.slice(0, 3) ?? []).concat([model.peak ?? []])
    .map(([amount]) => amount)
    .filter((amount) => typeof amount === "string");
  const inputs = model.scopes[0].vertices.filter((vertex) => vertex.kind === Kind.input);
  return new Sizes(inputs.map((vertex) => vertex.outputs[0]), new Set(formulas));
}

export class Viewer {
  constructor(page) {
    this.data = { ...page, layers: readLayers(page.layers) };
    this.model = readModel(page.model, this.data);
    this.changes = page.before && mergeChanges(this.model, this.data);
    arrange(this.model);
    this.sizes = sizesOf(this.model);
    this.camera = new Camera(byId("canvas"), byId("scene"), () => this.rememberLook());
    document.title = printable(this.model.name);
    this.follow();
  }

  get selection() {
    return this.place.selection;
  }

  titleOf(group) {
    return group === this.tree.roots[0] ? this.model.name.split(/[/\\]/).pop() : group.title;
  }

  weightText(group) {
    const weights = this.overlays.get("weights");
    const bytes = weights ? totalOf(weights, group).figure : 0;
    return bytes >= 1024 ? bytesText(bytes) : null;
  }

  // Show what the URL says.
  follow() {
    clearTimeout(this.timer);
    this.update(readPlace(this.model));
    if (this.place.look) this.camera.look(...this.place.look);
    else this.revealSelection();
  }

  go(changes, { isNewStep = false } = {}) {
    if (isNewStep) this.saveLook();
    this.update({ ...this.place, ...changes });
    writePlace(this.place, isNewStep);
  }

  saveLook() {
    clearTimeout(this.timer);
    this.place.look = [this.camera.x, this.camera.y, this.camera.scale];
    writePlace(this.place, false);
  }

  // Browsers limit how often a page may change its URL.
  rememberLook() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.saveLook(), 300);
  }

  enter(group) {
    const former = this.level.group;
    this.go({ at: group.key, selection: null, look: null }, { isNewStep: group !== former });
    const trail = this.tree.trailOf(former);
    const origin = this.level.boxes.find(({ item }) => trail.includes(item) ||
      item?.bodies?.some((body) => trail.includes(this.tree.roots[body.id])));
    if (origin) this.camera.reveal(origin.place);
  }

  enterBody(node, body) {
    if (body.isFunction) body.caller = node;
    this.enter(this.tree.roots[body.id]);
  }

  leave() {
    const outer = this.tree.outerOf(this.level.group);
    if (outer) this.enter(outer);
  }

  // Go to where a vertex or value is drawn, and show it if it is hidden.
  select(selection, { stays = false } = {}) {
    const value = selection?.values?.[0];
    const { arrows, boxes } = this.level;
    const isDrawn = value && [...arrows, ...boxes, ...boxes.flatMap((box) => box.distant)]
      .some(({ values }) => [...values].includes(value));
    if (stays || isDrawn) {
      this.go({ selection });
    } else {
      const vertex = selection.vertex ?? value.source ?? value.readers[0];
      if (vertex.isRemoved) this.go({ overlay: "changes" });
      const holder = this.tree.holderOf(vertex);
      if (holder.isShape) this.go({ showsShapes: true });
      const isNewStep = holder.group !== this.level.group;
      this.go({ at: holder.group.key, selection, look: null }, { isNewStep });
    }
    if (!stays) this.revealSelection();
  }

  revealSelection() {
    const chosen = [...this.level.boxes, ...this.level.arrows].find((each) => each.isChosen);
    if (chosen) this.camera.reveal(chosen.place);
  }

  // Toggle values as `side`, "inputs" or "outputs", of the part to extract.
  mark(side, candidates) {
    const values = candidates.filter(canCutAt);
    const wereMarked = values.every((value) => this.place[side].includes(value));
    const others = (list) => list.filter((value) => !values.includes(value));
    const cut = { inputs: others(this.place.inputs), outputs: others(this.place.outputs) };
    this.go({ ...cut, [side]: wereMarked ? cut[side] : [...cut[side], ...values] });
  }

  // For a node, what it reads or what it gives.
  markSelection(side) {
    const { vertex, values } = this.selection ?? {};
    const reads = vertex?.kind === Kind.output || (vertex?.kind === Kind.node && side === "inputs");
    const needs = vertex?.inputs.filter((value) => value?.source && !value.source.isFixed);
    this.mark(side, values ?? (reads ? needs : vertex?.outputs) ?? []);
  }

  stepThroughFindings(step) {
    const found = new Set(this.overlay.findings.map(({ vertex }) => vertex));
    const vertices = [...found].filter(Boolean);
    const index = vertices.indexOf(this.selection?.vertex);
    const next = (index < 0 ? Math.min(step, 0) : index + step) + vertices.length;
    if (vertices.length) this.select({ vertex: vertices[next % vertices.length] });
  }

  updateOverlay(place, former) {
    if (place.sizes !== former.sizes || place.isReversed !== former.isReversed) {
      this.sizes.choose(place.sizes);
      this.overlays = makeOverlays(this, place.isReversed);
      fill(byId("overlay"), [...this.overlays.values()].map(({ key, title }) =>
        html("option", { value: key }, title)));
    }
    const [first] = this.overlays.values();
    this.overlay = this.overlays.get(place.overlay) ?? first;
    byId("overlay").value = this.overlay.key;
    byId("scene").dataset.overlay = this.overlay.key;
  }

  updateTree(place) {
    const showsShapes = place.showsShapes ??
      [...this.overlay.findingsOf.keys()].some((vertex) => vertex?.isShape);
    const showsRemoved = this.overlay.key === "changes";
    byId("shapes").checked = showsShapes;
    if (this.tree?.showsShapes !== showsShapes || this.tree.showsRemoved !== showsRemoved) {
      this.tree = new Tree(this.model, { showsShapes, showsRemoved });
    }
    if (this.counted?.tree !== this.tree || this.counted.overlay !== this.overlay) {
      this.counted = { tree: this.tree, overlay: this.overlay };
      this.findingCounts = countFindings(this.overlay, this.tree);
    }
  }

  updateLevel(place) {
    const group = this.tree.find(place.at);
    if (this.level?.group === group) return false;
    if (group.group) findRepeats(group.group);
    this.level = new Level(this.tree, group);
    this.camera.size = drawLevel(byId("scene"), this.level, this);
    fill(byId("trail"), this.tree.trailOf(group).map((each, index) => [
      index > 0 && faint("›"),
      link(() => this.enter(each), shorten(this.titleOf(each), 40)),
    ]));
    return true;
  }

  update(place) {
    const former = this.place ?? {};
    this.place = place;
    document.documentElement.dataset.theme = place.theme ?? "";
    this.updateOverlay(place, former);
    this.updateTree(place);
    if (place.inputs !== former.inputs || place.outputs !== former.outputs) {
      const isCut = place.inputs.length + place.outputs.length > 0;
      this.part = isCut ? findPart(this.model, place.inputs, place.outputs) : null;
      showCut(byId("cut"), this);
    }
    const isRedrawn = this.updateLevel(place);
    decorate(this.level, this);
    const panel = byId("panel");
    fill(panel, place.selection
      ? selectionPanel(place.selection, this)
      : levelPanel(this.level.group, this));
    if (isRedrawn || place.selection !== former.selection) panel.scrollTop = 0;
    if (isRedrawn) this.camera.start(this.level.boxes[0]?.place);
  }
}
