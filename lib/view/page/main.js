// Starting the page, and wiring its controls and keys to the viewer.
import { byId, fill, html } from "./dom.js";
import { Search } from "./search.js";
import { Viewer } from "./viewer.js";

const PAN_STEP = 80;
const ZOOM_STEP = 1.25;

function keyActions(viewer, search) {
  const { camera } = viewer;
  const find = () => {
    search.field.focus();
    search.field.select();
  };
  return new Map(Object.entries({
    "/": find,
    Escape: () => (viewer.selection ? viewer.select(null, { stays: true }) : viewer.leave()),
    Backspace: () => viewer.leave(),
    ArrowLeft: () => camera.pan(-PAN_STEP, 0),
    ArrowRight: () => camera.pan(PAN_STEP, 0),
    ArrowUp: () => camera.pan(0, -PAN_STEP),
    ArrowDown: () => camera.pan(0, PAN_STEP),
    "+": () => camera.zoom(ZOOM_STEP),
    "=": () => camera.zoom(ZOOM_STEP),
    "-": () => camera.zoom(1 / ZOOM_STEP),
    0: () => camera.fit(),
    n: () => viewer.stepThroughFindings(1),
    p: () => viewer.stepThroughFindings(-1),
    i: () => viewer.markSelection("inputs"),
    o: () => viewer.markSelection("outputs"),
  }));
}

function listenToKeys(actions) {
  window.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches?.("input:not([type=checkbox]), select");
    const isCommand = event.ctrlKey || event.metaKey;
    // The browser's own search would see one level only.
    const key = isCommand ? event.key === "f" && "/" : !isTyping && !event.altKey && event.key;
    const action = key && actions.get(key.length > 1 ? key : key.toLowerCase());
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function listenToControls(viewer) {
  const { camera } = viewer;
  const on = (id, name, action) => byId(id).addEventListener(name, action);
  on("overlay", "change", ({ target }) => viewer.go({ overlay: target.value }));
  on("shapes", "change", ({ target }) => viewer.go({ showsShapes: target.checked }));
  on("zoom-in", "click", () => camera.zoom(ZOOM_STEP));
  on("zoom-out", "click", () => camera.zoom(1 / ZOOM_STEP));
  on("zoom-fit", "click", () => camera.fit());
  on("canvas", "click", ({ target }) => {
    if (target === camera.canvas) viewer.select(null, { stays: true });
  });
  on("theme", "click", () => {
    const isDark = getComputedStyle(document.documentElement).colorScheme === "dark";
    viewer.go({ theme: isDark ? "light" : "dark" });
  });
  window.addEventListener("popstate", () => viewer.follow());
  new ResizeObserver(() => camera.resize()).observe(byId("stage"));
}

try {
  const viewer = new Viewer(JSON.parse(byId("data").textContent));
  listenToControls(viewer);
  listenToKeys(keyActions(viewer, new Search(viewer)));
  performance.mark("usable");
} catch (error) {
  fill(byId("panel"), html("p", { class: "finding fault" }, `The page failed: ${error.message}`));
  throw error;
}
