// A level as SVG. dagre places the boxes and routes the arrows.
import { describeArrow, describeBox, interfaceAt } from "./boxes.js";
import { fill, svg } from "./dom.js";
import { forEachNode, isGroup } from "./groups.js";
import { MARK_SIGNS, totalOf, totalText } from "./overlays.js";
import { printable } from "./text.js";

const LINE_STYLES = {
  title: { weight: 600, size: 13, height: 19 },
  layer: { weight: 400, size: 11, height: 15 },
  note: { weight: 400, size: 11, height: 15 },
  door: { weight: 600, size: 12, height: 20 },
  name: { weight: 500, size: 11.5, height: 15 },
  type: { weight: 400, size: 10.5, height: 13 },
  distant: { weight: 400, size: 10.5, height: 14 },
  badge: { weight: 600, size: 10.5, height: 16 },
};
const ARROW_HEAD = 7;
const HOT = 0.3; // faint text cannot be read on more heat
let ruler = null;

function measure(lines) {
  ruler = ruler ?? document.createElement("canvas").getContext("2d");
  const widths = lines.map(({ style, text }) => {
    ruler.font = `${LINE_STYLES[style].weight} ${LINE_STYLES[style].size}px system-ui, sans-serif`;
    return ruler.measureText(printable(text)).width;
  });
  const height = lines.reduce((sum, { style }) => sum + LINE_STYLES[style].height, 0);
  return { width: Math.ceil(Math.max(...widths)), height };
}

// Centred on the origin, as the rectangles are.
function drawLines(lines) {
  let top = -measure(lines).height / 2;
  return lines.map((line) => {
    const { weight, size, height } = LINE_STYLES[line.style];
    const y = top + height / 2;
    top += height;
    const font = { "font-size": size, "font-weight": weight };
    line.element = svg("text", { class: line.style, y, ...font }, line.text);
    return line.element;
  });
}

function drawRectangle(style, { width, height }, rx, shift = 0) {
  const [x, y] = [shift - width / 2, shift - height / 2];
  return svg("rect", { class: style, x, y, width, height, rx });
}

function layOut({ boxes, arrows }) {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ nodesep: 26, edgesep: 14, ranksep: 36, marginx: 24, marginy: 24 });
  for (const box of boxes) {
    const { width, height } = measure(box.lines);
    const [across, down] = box.item ? (isGroup(box.item) ? [36, 16] : [24, 9]) : [22, 8];
    box.place = { width: Math.max(width + across, 64), height: height + down };
    graph.setNode(box.id, box.place);
  }
  for (const arrow of arrows) {
    const { width, height } = measure(arrow.lines);
    // Parallel branches then begin side by side.
    const weight = arrow.from.item ? 1 : 2;
    arrow.place = { width: width + 6, height: height + 2, labelpos: "c", weight };
    graph.setEdge(arrow.from.id, arrow.to.id, arrow.place, arrow.key);
  }
  if (boxes.length) dagre.layout(graph);
  return { width: graph.graph().width ?? 1, height: graph.graph().height ?? 1 };
}

// On the upper or lower edge of a box, shifted toward the point that the arrow comes from.
function anchor({ x, y, width, height }, toward) {
  const shift = 0.4 * width * Math.tanh((toward.x - x) / width);
  return { x: x + shift, y: y + Math.sign(toward.y - y) * height / 2 };
}

// A smooth line through dagre's points, and a head at its end.
function drawRoute({ from, to, place }) {
  const inner = place.points.slice(1, -1);
  const last = inner[inner.length - 1];
  const tip = anchor(to.place, last);
  const head = Math.sign(to.place.y - last.y) * ARROW_HEAD;
  const points = [anchor(from.place, inner[0]), ...inner, { x: tip.x, y: tip.y - head }];
  const curves = points.slice(1).map(({ x, y }, at) => {
    const middle = (points[at].y + y) / 2;
    return `C${points[at].x},${middle} ${x},${middle} ${x},${y}`;
  });
  const d = `M${points[0].x},${points[0].y}${curves.join("")}`;
  return [
    svg("path", { class: "reach", d }),
    svg("path", { class: "line", d }),
    svg("path", { class: "head", d: `M${tip.x},${tip.y}l-3.5,${-head}h7z` }),
  ];
}

function drawArrow(arrow, viewer) {
  const { x, y } = arrow.place;
  const values = [...arrow.values];
  arrow.element = svg(
    "g",
    { click: () => viewer.select({ values }, { stays: true }) },
    svg("title", {}, values.slice(0, 9).map((value) => value.name).join(", ")),
    drawRoute(arrow),
    svg(
      "g",
      { class: "label", transform: `translate(${x},${y})` },
      drawRectangle("back", arrow.place, 3),
      drawLines(arrow.lines),
    ),
  );
  return arrow.element;
}

function drawBox(box, viewer) {
  const { item, values, place, lines } = box;
  const activate = (event) => {
    const line = lines.find(({ element }) => element === event.target);
    if (item && isGroup(item)) viewer.enter(item);
    else if (line?.body) viewer.enterBody(item, line.body);
    else if (line?.values) viewer.select({ values: line.values }, { stays: true });
    else viewer.select(item ? { vertex: item } : { values }, { stays: true });
  };
  const radius = item ? (isGroup(item) ? 10 : 5) : 11;
  box.heat = drawRectangle("heat", place, radius);
  box.badges = svg("g", { class: "badges" });
  box.element = svg(
    "g",
    {
      transform: `translate(${place.x},${place.y})`,
      tabindex: 0,
      role: "button",
      click: activate,
      keydown: (event) => event.key === "Enter" && activate(event),
    },
    svg("title", {}, box.hint),
    item?.repeat && drawRectangle("frame behind", place, radius, 4),
    drawRectangle("frame", place, radius),
    box.heat,
    drawLines(lines),
    box.badges,
  );
  return box.element;
}

// Returns the size of the drawing.
export function drawLevel(scene, level, viewer) {
  for (const box of level.boxes) Object.assign(box, describeBox(box, viewer));
  for (const arrow of level.arrows) arrow.lines = describeArrow(arrow);
  const size = layOut(level);
  fill(
    scene,
    level.arrows.map((arrow) => drawArrow(arrow, viewer)),
    level.boxes.map((box) => drawBox(box, viewer)),
  );
  return size;
}

// Along the top edge, from beyond the right corner, clear of the arrows that enter in the middle.
function drawBadges(box, badges) {
  const sizes = badges.map(({ text }) => measure([{ style: "badge", text }]));
  const total = sizes.reduce((sum, { width }) => sum + width + 12, 0);
  let left = Math.max(box.place.width / 2 + 10 - total, 10);
  fill(box.badges, badges.map(({ style, text }, index) => {
    const size = { width: sizes[index].width + 10, height: sizes[index].height };
    const transform = `translate(${left + size.width / 2},${-box.place.height / 2 - 2})`;
    left += size.width + 2;
    const lines = [{ style: "badge", text }];
    return svg("g", { class: style, transform }, drawRectangle("", size, 8), drawLines(lines));
  }));
}

function showFigures(level, { overlay, findingCounts }) {
  const figureOf = ({ item }) =>
    (item && overlay.figureOf ? totalOf(overlay, item) : { figure: 0 });
  const most = Math.max(...level.boxes.map((box) => figureOf(box).figure));
  for (const box of level.boxes) {
    const { figure, isUnsure } = figureOf(box);
    const heat = figure > 0 ? overlay.heatOf?.(figure) ?? Math.sqrt(figure / most) : 0;
    box.heat.style.setProperty("--heat", heat);
    box.isHot = heat > HOT;
    const counts = box.item && (isGroup(box.item) || box.item.bodies.length)
      ? findingCounts.get(box.item)
      : null;
    drawBadges(box, [
      ...Object.entries(MARK_SIGNS).filter(([mark]) => counts?.has(mark))
        .map(([mark, sign]) => ({ style: mark, text: sign + counts.get(mark) })),
      ...(figure > 0 || isUnsure ? [{ style: "figure", text: totalText(overlay, box.item) }] : []),
    ]);
  }
}

function markOf(vertex, overlay) {
  return overlay.findingsOf.get(vertex)?.[0].mark;
}

// A group that came or went as a whole.
function groupMark(group, { overlay, tree }) {
  const marks = new Set();
  if (overlay.key === "changes") {
    forEachNode(group, (node) => tree.shows(node) && marks.add(markOf(node, overlay)));
  }
  return marks.size === 1 && ["added", "removed"].find((mark) => marks.has(mark));
}

function boxMark(box, viewer) {
  const { overlay } = viewer;
  if (box.item && isGroup(box.item)) return groupMark(box.item, viewer);
  const vertices = box.item ? [box.item] : interfaceAt(box);
  const own = vertices.map((vertex) => markOf(vertex, overlay)).find(Boolean);
  const inner = box.lines.map((line) => line.source?.isStored && markOf(line.source, overlay));
  if (own || !inner.some(Boolean)) return own;
  return overlay.key === "changes" ? "changed" : inner.find(Boolean);
}

function arrowMark({ from, to, isRemoved }, overlay) {
  if (overlay.key !== "changes") return null;
  const [gone, come] = overlay.isReversed ? ["added", "removed"] : ["removed", "added"];
  if (isRemoved) return gone;
  return [from, to].some(({ item }) => item && markOf(item, overlay) === come) ? come : null;
}

function cutStyle(part, item, values) {
  if (!part) return null;
  if (values.some((value) => part.inputs.includes(value) || part.outputs.includes(value))) {
    return "cut-here";
  }
  let isInside = values.some((value) => part.values.has(value));
  if (item) {
    forEachNode(item, (node) => {
      isInside = isInside || (part.nodes.has(node) && (node === item || !node.isFixed));
    });
  }
  return isInside ? "inside" : "outside";
}

function setStyles(element, styles) {
  element.setAttribute("class", styles.filter(Boolean).join(" "));
}

// Show the overlay, the selection and the cut. None of them moves anything.
export function decorate(level, viewer) {
  const { overlay, selection, tree } = viewer;
  const part = level.group.scope.id === 0 ? viewer.part : null;
  const vertex = selection?.vertex && tree.holderOf(selection.vertex);
  const chosen = new Set(selection?.values);
  showFigures(level, viewer);
  for (const box of level.boxes) {
    const written = box.distant.flatMap((arrow) => [...arrow.values]);
    const isChosen = [box.item, ...interfaceAt(box)].includes(vertex ?? false) ||
      [...box.values, ...written].some((value) => chosen.has(value));
    box.isChosen = isChosen;
    const styles = [boxMark(box, viewer), cutStyle(part, box.item, box.values), box.isHot && "hot"];
    setStyles(box.element, ["box", box.style, isChosen && "chosen", ...styles]);
    for (const { element, style, source, values } of box.lines) {
      const isCut = values && cutStyle(part, null, values) === "cut-here";
      setStyles(element, [style, source && markOf(source, overlay), isCut && "cut-line"]);
    }
  }
  for (const arrow of level.arrows) {
    const values = [...arrow.values];
    arrow.isChosen = values.some((value) => chosen.has(value));
    const isNear = vertex && (arrow.from.item === vertex || arrow.to.item === vertex);
    const styles = [arrowMark(arrow, overlay), cutStyle(part, null, values)];
    setStyles(arrow.element, ["arrow", (arrow.isChosen || isNear) && "chosen", ...styles]);
  }
}
