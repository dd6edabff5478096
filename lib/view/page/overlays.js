// What can be laid over the graph. An overlay has findings, which mark vertices, and may have a
// figure for each node, which shows as heat.
import { isGroup } from "./groups.js";
import { Kind } from "./model.js";
import { readReport } from "./report.js";
import { bytesText, countText, quantityText } from "./text.js";

export const MEASURES = [
  { key: "macs", title: "Multiply-accumulates", short: "MACs", format: quantityText },
  { key: "weights", title: "Weight bytes", short: "Weights", format: bytesText },
  { key: "activations", title: "Activation bytes", short: "Activations", format: bytesText },
];

export const MARK_SIGNS = {
  added: "+",
  removed: "−",
  changed: "~",
  fault: "✕ ",
  warning: "! ",
  match: "● ",
  kept: "◆ ",
};

function costOverlay(measure, index, sizes) {
  const amountOf = (vertex) => (vertex.isRemoved ? null : vertex.cost?.[index]);
  return {
    ...measure,
    findings: [],
    figureOf: (vertex) => (amountOf(vertex) ? sizes.evaluate(amountOf(vertex)) : 0),
    isUnsure: (vertex) => amountOf(vertex)?.[1] > 0,
    combine: (a, b) => a + b,
  };
}

function faultOverlay(faults, model) {
  const findings = faults.map(([vertex, text, isWarning]) =>
    ({ vertex: model.vertices[vertex], mark: isWarning ? "warning" : "fault", text }));
  const count = findings.filter(({ mark }) => mark === "fault").length;
  return {
    key: "faults",
    title: "Faults",
    summary: `The strict check finds ${count ? countText(count, "fault") : "no fault"}.`,
    isUrgent: count > 0,
    findings,
  };
}

function matchOverlay({ matches, pattern, patternHint }, model) {
  const findings = matches.map((match, index) => {
    const members = match.map((vertex) => model.vertices[vertex]);
    const text = `${index + 1}: ${members.map((member) => member.op).join(", ")}`;
    return { vertex: members[members.length - 1], members, mark: "match", text };
  });
  return {
    key: "matches",
    title: "Matches",
    summary: `${countText(matches.length, "match")} of ${pattern}`,
    warning: matches.length ? null : patternHint,
    findings,
  };
}

function changeOverlay(changes, names, isReversed) {
  const opposites = { added: "removed", removed: "added", changed: "changed" };
  const findings = changes.map(({ vertex, verdict, details }) => ({
    vertex,
    mark: isReversed ? opposites[verdict] : verdict,
    details: details.map((each) =>
      (isReversed ? { ...each, before: each.after, after: each.before } : each)),
  }));
  // Nodes say most about an edit, and constants least.
  const rank = ({ vertex }) => {
    if (!vertex) return 0;
    return vertex.isStored ? 3 : 1 + (vertex.kind !== Kind.node);
  };
  const files = names.map((name) => name.split(/[/\\]/).pop());
  const shown = files[0] === files[1] ? names : files;
  const [from, to] = isReversed ? [shown[1], shown[0]] : shown;
  const tally = (name, wanted) => {
    const marks = findings.filter((each) => rank(each) === wanted).map(({ mark }) => mark);
    const counts = Object.keys(opposites).filter((mark) => marks.includes(mark))
      .map((mark) => `${marks.filter((each) => each === mark).length} ${mark}`);
    return [name, counts.join(", ")];
  };
  return {
    key: "changes",
    title: "Changes",
    summary: `From ${from} to ${to}${changes.length ? "" : ": no change"}.`,
    rows: [tally("Nodes", 1), tally("Inputs and outputs", 2), tally("Constants", 3)],
    isReversed,
    findings: findings.sort((a, b) => rank(a) - rank(b)),
  };
}

function withIndex(overlay) {
  const findingsOf = new Map();
  for (const finding of overlay.findings) {
    for (const vertex of finding.members ?? [finding.vertex]) {
      if (!findingsOf.has(vertex)) findingsOf.set(vertex, []);
      findingsOf.get(vertex).push(finding);
    }
  }
  return { ...overlay, findingsOf, totals: new WeakMap() };
}

// By key. The first is the one that the page opens with.
export function makeOverlays({ data, model, changes, sizes }, isReversed) {
  const faults = faultOverlay(data.faults, model);
  const overlays = [
    data.report !== null && readReport(data.report, model),
    data.matches && matchOverlay(data, model),
    changes && changeOverlay(changes, [data.before.name, model.name], isReversed),
    faults.isUrgent && faults,
    { key: "plain", title: "Structure", findings: [] },
    ...(model.whyNoCosts ? [] : MEASURES.map((each, index) => costOverlay(each, index, sizes))),
    !faults.isUrgent && faults,
  ];
  return new Map(overlays.filter(Boolean).map((overlay) => [overlay.key, withIndex(overlay)]));
}

// The figure of a node or a group, and whether something in it could not be counted.
export function totalOf(overlay, item) {
  if (!isGroup(item)) {
    return { figure: overlay.figureOf(item), isUnsure: overlay.isUnsure?.(item) ?? false };
  }
  if (!overlay.totals.has(item)) {
    const total = { figure: 0, isUnsure: false };
    for (const inner of item.items) {
      const { figure, isUnsure } = totalOf(overlay, inner);
      total.figure = overlay.combine(total.figure, figure);
      total.isUnsure = total.isUnsure || isUnsure;
    }
    overlay.totals.set(item, total);
  }
  return overlay.totals.get(item);
}

export function totalText(overlay, item) {
  const { figure, isUnsure } = totalOf(overlay, item);
  if (isUnsure) return figure ? `${overlay.format(figure)} + ?` : "?";
  return overlay.format(figure);
}

// For each group, and each node with a body or a constant: how many findings of each mark it holds.
export function countFindings(overlay, tree) {
  const counts = new Map();
  for (const { vertex, mark } of overlay.findings) {
    if (!vertex) continue;
    const holder = tree.holderOf(vertex);
    const holders = new Set(holder === vertex ? [] : [holder]);
    const pending = [holder];
    while (pending.length) {
      const { group, scope } = pending.pop();
      const outer = group ? [group] : [scope.owner, ...scope.callers].filter(Boolean);
      for (const each of outer.filter((one) => !holders.has(one))) pending.push(each);
      for (const each of outer) holders.add(each);
    }
    for (const each of holders) {
      if (!counts.has(each)) counts.set(each, new Map());
      counts.get(each).set(mark, (counts.get(each).get(mark) ?? 0) + 1);
    }
  }
  return counts;
}
