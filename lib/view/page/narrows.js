// Where to divide a long row of nodes and layers: at the gaps that few values cross.

const MOST_PARTS = 48;
const SMALLEST_PART = 5;
const COMFORTABLE_PART = 60;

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
function cutsWithin(widths, first, end, limit, shortest) {
  const cuts = [first];
  for (let gap = first + shortest; gap < end - 1; gap++) {
    const size = gap - cuts[cuts.length - 1];
    const isGood = size >= 2 * shortest || (size >= shortest && widths[gap + 1] > limit);
    if (widths[gap] <= limit && isGood) cuts.push(gap);
  }
  return [...cuts, end];
}

// The first and the end of each part. Wider gaps are used only within a part that is too long.
export function narrowParts(length, spans) {
  const widths = gapWidths(length, spans);
  const shortest = Math.max(SMALLEST_PART, Math.ceil(length / MOST_PARTS));
  const longest = Math.min(length / 2, Math.max(COMFORTABLE_PART, 4 * shortest));
  const divide = (first, end, limit) => {
    if (end - first <= longest) return [[first, end]];
    const cuts = cutsWithin(widths, first, end, limit, shortest);
    return cuts.slice(1).flatMap((cut, at) => divide(cuts[at], cut, limit + Math.ceil(limit / 8)));
  };
  return divide(0, length, 1);
}
