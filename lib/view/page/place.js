// The state of the page in its URL, so that a link, a reload and the Back button lead to it.
import { canCutAt } from "./cut.js";

function valuesId(values) {
  return values.filter(({ source }) => source)
    .map(({ source, port }) => `${source.id}.${port}`).join("-");
}

function valuesFrom(text, model) {
  return (text ?? "").split("-")
    .map((id) => model.vertices[id.split(".")[0]]?.outputs?.[id.split(".")[1]])
    .filter((value) => value?.source);
}

// Whatever the URL gets wrong takes its default.
export function readPlace(model) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const vertex = fields.has("node") ? model.vertices[Number(fields.get("node"))] : null;
  const values = valuesFrom(fields.get("value"), model);
  const look = (fields.get("look") ?? "").split("_").map(Number);
  const sizes = fields.getAll("size")
    .map((entry) => /^([^]*)=(\d+)$/.exec(entry))
    .filter(Boolean)
    .map(([, symbol, size]) => [symbol, Number(size)]);
  return {
    at: fields.get("at") ?? "",
    selection: vertex ? { vertex } : values.length ? { values } : null,
    overlay: fields.get("show"),
    showsShapes: fields.has("shapes") ? fields.get("shapes") === "1" : null,
    isReversed: fields.has("reverse"),
    inputs: valuesFrom(fields.get("in"), model).filter(canCutAt),
    outputs: valuesFrom(fields.get("out"), model).filter(canCutAt),
    sizes: new Map(sizes),
    theme: fields.get("theme"),
    look: look.length === 3 && look.every(Number.isFinite) ? look : null,
  };
}

export function writePlace(place, isNewStep) {
  // A notebook's frame has no URL of its own, and shares the notebook's history.
  if (location.protocol === "about:") return;
  const fields = [
    ["at", place.at],
    ["node", place.selection?.vertex?.id],
    ["value", valuesId(place.selection?.values ?? [])],
    ["show", place.overlay],
    ["shapes", place.showsShapes === null ? null : Number(place.showsShapes)],
    ["reverse", place.isReversed ? 1 : null],
    ["in", valuesId(place.inputs)],
    ["out", valuesId(place.outputs)],
    ...[...place.sizes].map(([symbol, size]) => ["size", `${symbol}=${size}`]),
    ["theme", place.theme],
    ["look", place.look?.map((number) => Number(number.toFixed(2))).join("_")],
  ].filter(([, value]) => value || value === 0);
  const url = new URL(location.href);
  url.hash = new URLSearchParams(fields).toString().replace(/%2F/g, "/");
  if (isNewStep) history.pushState(null, "", url);
  else history.replaceState(null, "", url);
}
