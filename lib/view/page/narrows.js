// Where to divide a long row of nodes and layers: at the gaps that few values cross.

const MOST_PARTS = 24;
const SMALLEST_PART = 5;

// `spans` has the first and the last position of each value. Gap i lies before position i.
function gapWidths(length, spans) {
  const widths = new Array(length + 1).fill(0);
  for (const [first, last] of spans) {
    widths[first + 1]++;
    widths[last + 1]--;
  }
  for (let gap = 1; gap <= length; gap++) widths[gap] += widths[gap - 1];
  return widths;
}

// A narrow stretch is cut at its end, so that equal blocks give equal parts.
function cutsWithin(widths, length, limit) {
  const shortest = Math.max(SMALLEST_PART, Math.ceil(length / MOST_PARTS));
  const cuts = [0];
  for (let gap = shortest; gap < length - 1; gap++) {
    const size = gap - cuts[cuts.length - 1];
    const isGood = size >= 2 * shortest || (size >= shortest && widths[gap + 1] > limit);
    if (widths[gap] <= limit && isGood) cuts.push(gap);
  }
  return [...cuts, length];
}

// The bounds of the parts, from 0 to `length`. No part has more than half of the row.
export function narrowPlaces(length, spans) {
  const widths = gapWidths(length, spans);
  for (let limit = 1; ; limit += Math.ceil(limit / 8)) {
    const cuts = cutsWithin(widths, length, limit);
    if (cuts.every((cut, at) => at === 0 || cut - cuts[at - 1] <= length / 2)) return cuts;
  }
}
