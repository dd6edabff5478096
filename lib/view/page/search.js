// Finding layers, nodes and values by name or operator.
import { byId, faint, fill, html } from "./dom.js";
import { Kind } from "./model.js";
import { shorten, typeText } from "./text.js";

const MOST_RESULTS = 100;

// Every word must occur. Exact names and operators come first, and what is hidden last.
function findAll({ model, tree }, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const whole = words.join(" ");
  const ranks = [[], [], [], [], []];
  const consider = (name, kind, rank, result) => {
    const [lowName, lowKind] = [name.toLowerCase(), kind.toLowerCase()];
    if (!words.every((word) => lowName.includes(word) || lowKind.includes(word))) return false;
    ranks[lowName === whole ? 0 : lowKind === whole ? 1 : rank].push(result);
    return true;
  };
  for (const group of tree.byKey.values()) {
    const name = group.kind === "layer" ? group.path : group.title;
    if (group.key && group.kind !== "part") consider(name, "", 2, { group, name });
  }
  for (const vertex of model.vertices.filter((each) => tree.exists(each))) {
    const rank = tree.shows(vertex) ? 3 : 4;
    if (consider(vertex.label, vertex.op, rank, { vertex })) {
      if (!vertex.outputs.some(({ name }) => name === query && name !== vertex.label)) continue;
    }
    for (const value of vertex.kind === Kind.node ? vertex.outputs : []) {
      consider(value.name, "", 4, { values: [value] });
    }
  }
  return ranks.flat();
}

function describeResult({ group, name, vertex, values }) {
  if (vertex) return [vertex.op, vertex.label];
  if (values) return [typeText(values[0].type), values[0].name];
  if (group.kind === "layer") return ["Layer", name];
  return [group.scope.isFunction ? "Function" : "Subgraph", name];
}

export class Search {
  constructor(viewer) {
    Object.assign(this, { viewer, field: byId("search"), list: byId("results"), results: [] });
    this.field.addEventListener("input", () => this.update());
    this.field.addEventListener("focus", () => this.update());
    this.field.addEventListener("blur", () => this.show(false));
    this.field.addEventListener("keydown", (event) => this.press(event));
    // The field keeps the focus, or the list would close before the click.
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  show(isOpen) {
    this.list.hidden = !isOpen;
    this.field.setAttribute("aria-expanded", isOpen);
  }

  update() {
    const query = this.field.value.trim();
    this.show(Boolean(query));
    const found = query ? findAll(this.viewer, query) : [];
    this.results = found.slice(0, MOST_RESULTS);
    const rows = this.results.map((result, index) => {
      const [kind, name] = describeResult(result);
      const option = { role: "option", id: `result-${index}`, click: () => this.choose(result) };
      return html("div", option, html("b", {}, shorten(kind, 28)), " ", faint(shorten(name, 90)));
    });
    const more = found.length > MOST_RESULTS && `${found.length - MOST_RESULTS} more; add a word`;
    const remark = found.length ? more : "Nothing has that name or operator";
    fill(this.list, rows, remark && html("p", { class: "faint" }, remark));
    // Coming back to the same search goes on from the last choice.
    this.highlight(query === this.query ? this.index : 0);
    this.query = query;
  }

  highlight(index) {
    this.index = (index + this.results.length) % this.results.length || 0;
    this.list.querySelectorAll("[role=option]").forEach((row, at) => {
      row.setAttribute("aria-selected", at === this.index);
      if (at === this.index) row.scrollIntoView({ block: "nearest" });
    });
    this.field.setAttribute("aria-activedescendant", `result-${this.index}`);
  }

  choose(result) {
    this.field.blur();
    if (result.group) this.viewer.enter(result.group);
    else this.viewer.select(result);
  }

  press(event) {
    if (event.key === "ArrowDown") this.highlight(this.index + 1);
    else if (event.key === "ArrowUp") this.highlight(this.index - 1);
    else if (event.key === "Enter" && this.results.length) this.choose(this.results[this.index]);
    else if (event.key === "Escape") this.field.blur();
    else return;
    event.preventDefault();
  }
}
