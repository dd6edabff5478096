// Making elements. A string becomes a text node here and nowhere else, so no name is ever markup.
import { printable } from "./text.js";

function asNodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : document.createTextNode(printable(child))));
}

export function fill(parent, ...children) {
  const content = document.createDocumentFragment();
  for (const node of asNodes(children)) content.append(node);
  parent.replaceChildren(content);
  return parent;
}

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, printable(value));
  }
  return fill(element, children);
}

// An attribute that is a function listens to the event of that name.
export function html(tag, attributes, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function byId(id) {
  return document.getElementById(id);
}

export function link(click, ...children) {
  return html("button", { class: "link", click }, children);
}

export function faint(...children) {
  return html("span", { class: "faint" }, children);
}

export function section(title, ...children) {
  return asNodes(children).length ? html("section", {}, html("h3", {}, title), children) : null;
}

// Rows of a name and its value.
export function facts(rows) {
  const cells = rows
    .filter((row) => row && row[1])
    .map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]);
  return cells.length ? html("dl", {}, cells) : null;
}

// The first items, and a button that brings more.
export function longList(items, render, step = 12) {
  if (!items.length) return null;
  const rest = items.slice(step);
  const more = rest.length > 0 && link(
    () => more.replaceWith(longList(rest, render, 200)),
    `${rest.length.toLocaleString("en-US")} more…`,
  );
  return html("div", {}, items.slice(0, step).map((item) => render(item)), more);
}
