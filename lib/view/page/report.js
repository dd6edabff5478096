// The JSON of `compare` or `calibrate` as an overlay. docs/compare.md has its keys.
import { Kind } from "./model.js";
import { countText, figureText } from "./text.js";

const LARGEST_HALF = 65504;

function rangeText({ low, high, infinities, nans }) {
  return [
    low !== null && `${figureText(low)} to ${figureText(high)}`,
    infinities && `${infinities} infinite`,
    nans && `${nans} NaN`,
  ].filter(Boolean).join(", ");
}

function rangeRows(node, prefix = "") {
  const rowOf = (side) => (range) => [prefix + side, `${rangeText(range)}  ·  ${range.value}`];
  return [...node.inputs.map(rowOf("in")), ...node.outputs.map(rowOf("out"))];
}

// Names may repeat, so a node is known by an output where the report has one.
function nodeFinder(model) {
  const [byLabel, byOutput] = [new Map(), new Map()];
  for (const vertex of model.scopes[0].vertices) {
    if (vertex.kind !== Kind.node || vertex.isRemoved) continue;
    byLabel.set(vertex.label, vertex);
    for (const value of vertex.outputs) byOutput.set(value.name, vertex);
  }
  return ({ node, op, outputs }) => [byOutput.get(outputs[0]?.value), byLabel.get(node)]
    .find((vertex) => vertex?.op === op && vertex.label === node);
}

function logShare(figure, low, high) {
  const share = Math.log(figure / low) / Math.log(high / low);
  return figure > low ? Math.min(1, share) : 0;
}

// The report has null for what is not finite.
function errorOf(pair) {
  return pair.spectral ?? pair.relative ?? Infinity;
}

function readComparison(report, find) {
  const fits = (side) => report.nodes.filter((pair) => find(pair[side])).length;
  const side = fits("first") > fits("second") ? "first" : "second";
  const pairs = new Map(report.nodes.map((pair) => [find(pair[side]), pair]));
  const parting = report.parting && find(report.parting[side]);
  const worst = report.nodes.map(errorOf).filter(Number.isFinite)
    .reduce((most, error) => Math.max(most, error), report.tolerance || 1e-7);
  return {
    title: "Error",
    known: pairs,
    summary: `The models ${report.agrees ? "agree within" : "differ beyond"} ` +
      `${figureText(report.tolerance)}. A box shows the largest relative error in it.`,
    rows: report.outputs.map((output) =>
      [output.name, output.mismatch ?? figureText(errorOf(output))]),
    figureOf: (vertex) => (pairs.has(vertex) ? errorOf(pairs.get(vertex)) : 0),
    heatOf: (figure) => logShare(figure, worst / 1000, worst),
    findings: parting ? [{ vertex: parting, mark: "fault", text: "The models part here" }] : [],
    rowsOf: (pair) => [
      ["relative", pair.mismatch ?? figureText(errorOf(pair))],
      ["absolute", figureText(pair.absolute ?? Infinity)],
      ["cosine", pair.cosine?.toFixed(6)],
      ...rangeRows(pair.first, "A "),
      ...rangeRows(pair.second, "B "),
    ],
  };
}

function readCalibration(report, find) {
  const nodes = new Map(report.nodes.map((node) => [find(node), node]));
  const magnitudeOf = (range) => Math.max(Math.abs(range.low), Math.abs(range.high));
  return {
    title: "Ranges",
    known: nodes,
    summary: (report.succeeds
      ? `Keep ${countText(report.keep.length, "node")} in float32. `
      : "No list of nodes to keep in float32 was found. ") +
      "A box shows the largest magnitude that it gives; float16 ends at 65504.",
    rows: report.outputs.map((output) => [output.name, `error ${figureText(errorOf(output))}`]),
    figureOf: (vertex) => Math.max(0, ...(nodes.get(vertex)?.outputs ?? []).map(magnitudeOf)),
    heatOf: (figure) => logShare(figure, 1, LARGEST_HALF),
    findings: [...nodes].filter(([vertex, node]) => vertex && node.kept)
      .map(([vertex, node]) => ({ vertex, mark: "kept", text: node.kept.message })),
    rowsOf: (node) => rangeRows(node),
  };
}

export function readReport(text, model) {
  const common = { key: "report", combine: Math.max, format: figureText };
  try {
    const report = JSON.parse(text.replace(/^\ufeff/, ""));
    const read = { compare: readComparison, calibrate: readCalibration }[report.command];
    const { known, rowsOf, ...overlay } = read(report, nodeFinder(model));
    known.delete(undefined);
    const strangers = report.nodes.length - known.size;
    if (strangers > report.nodes.length / 2) {
      overlay.warning = `This model lacks ${countText(strangers, "node")} of the report.`;
    } else if (!report.nodes.length) {
      overlay.warning = "The report has no figures for nodes.";
    }
    overlay.rowsOf = (vertex) => (known.has(vertex) ? rowsOf(known.get(vertex)) : []);
    return { ...common, ...overlay };
  } catch (error) {
    const warning = `This is not the JSON of compare or calibrate (${error.message}).`;
    return { key: "report", title: "Report", warning, findings: [] };
  }
}
