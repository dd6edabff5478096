// Types, values and counts as short text.

const TypeKind = { unknown: 0, tensor: 1, sequence: 2, map: 3, optional: 4, sparse: 5 };
export const AttributeKind = { float: 1, string: 3, graph: 5 };

// Controls, direction overrides, and the lone surrogates that stand for bytes outside UTF-8.
export const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069]/gu;

export function escapedBytes(character) {
  const code = character.charCodeAt(0);
  const bytes = code >> 8 === 0xdc ? [code & 0xff] : [...new TextEncoder().encode(character)];
  return bytes.map((byte) => `\\x${byte.toString(16).padStart(2, "0")}`).join("");
}

export function printable(text) {
  return String(text).replace(UNPRINTABLE, escapedBytes);
}

// Names differ most at their ends, so the middle goes.
export function shorten(text, most) {
  const characters = [...text];
  if (characters.length <= most) return text;
  const head = Math.floor(most * 0.4);
  return `${characters.slice(0, head).join("")}…${characters.slice(head + 1 - most).join("")}`;
}

// For a path whose start is plain from where it stands.
export function ending(text, most) {
  return text.length <= most ? text : `…${[...text].slice(1 - most).join("")}`;
}

export function countText(count, noun) {
  const plural = noun.endsWith("h") ? `${noun}es` : `${noun}s`;
  return `${count.toLocaleString("en-US")} ${count === 1 ? noun : plural}`;
}

function scaledText(number, base, units) {
  let scaled = number;
  let unit = 0;
  for (; scaled >= 1000 && unit < units.length - 1; unit++) scaled /= base;
  return `${Number(scaled.toPrecision(3))}${units[unit]}`;
}

export function bytesText(bytes) {
  return scaledText(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
}

export function quantityText(number) {
  return scaledText(number, 1000, ["", " k", " M", " G", " T", " P"]);
}

export function figureText(number) {
  if (!Number.isFinite(number)) return "not finite";
  const isPlain = number === 0 || (Math.abs(number) >= 1e-3 && Math.abs(number) < 1e5);
  return isPlain ? String(Number(number.toPrecision(3))) : number.toExponential(1);
}

// The fewest digits that give this float32 back.
function floatText(number) {
  if (typeof number !== "number") return number;
  let digits = 1;
  while (digits < 9 && Math.fround(Number(number.toPrecision(digits))) !== number) digits++;
  const short = Number(number.toPrecision(digits));
  return Math.abs(short) >= 1e9 ? short.toExponential() : String(short);
}

export function excerptText(excerpt) {
  return Array.isArray(excerpt) ? `${excerpt[0]}… (${countText(excerpt[1], "byte")})` : excerpt;
}

export function typeText(type) {
  const dtype = type.dtype ?? "?";
  const dims = type.dims ? `[${type.dims.map((dim) => dim ?? "?").join(",")}]` : "";
  const element = type.element ? typeText(type.element) : "?";
  switch (type.kind) {
    case TypeKind.unknown: return "?";
    case TypeKind.tensor: return dtype + dims;
    case TypeKind.sparse: return `sparse ${dtype}${dims}`;
    case TypeKind.sequence: return `sequence<${element}>`;
    case TypeKind.optional: return `optional<${element}>`;
    case TypeKind.map: return `map<${dtype},${element}>`;
    default: return "opaque";
  }
}

// The elements of a small tensor, or null.
export function valuesText({ dtype, dims, values }) {
  if (!values) return null;
  const items = values.map((value) => {
    if (dtype === "string") return `"${excerptText(value)}"`;
    if (dtype === "bool") return String(value !== 0);
    return dtype.includes("float") ? floatText(value) : String(value ?? "?");
  });
  return dims.length ? `[${items.join(", ")}]` : items[0];
}

export function tensorText(type) {
  return type.values ? `${typeText(type)} = ${valuesText(type)}` : typeText(type);
}

export function attributeText([, kind, length, items, reference]) {
  if (reference) return `@${reference}`;
  const texts = items.map((item) => {
    if (item === null) return kind === AttributeKind.graph ? "graph" : "?";
    if (kind === AttributeKind.string) return `"${excerptText(item)}"`;
    if (kind === AttributeKind.float) return floatText(item);
    return typeof item === "object" ? tensorText(item) : String(item);
  });
  if (length > items.length) texts.push(`… (${countText(length, "item")})`);
  return length < 0 ? texts.join("") : `[${texts.join(", ")}]`;
}
