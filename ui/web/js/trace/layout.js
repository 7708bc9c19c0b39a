// Where a trace's slices go on a time axis. No drawing here.

/** @import {Box} from '../flame/paint.js' */
/** @import {Slices} from '../types.js' */
/** @typedef {{from: number, to: number}} Window in nanoseconds */
/** @typedef {{index: number}} Slice its place in the trace's columns */

/** Deeper recursion is in the call tree and the export. */
const ROWS_MAX = 1000;

/**
 * @param {Slices} slices
 * @returns {number[][]} the slices of each depth, by time
 */
export function byDepth(slices) {
  /** @type {number[][]} */
  const rows = [];
  slices.depth.forEach((depth, index) => {
    if (depth < ROWS_MAX) {
      (rows[depth] ??= []).push(index);
    }
  });
  return rows;
}

/**
 * The first place in a row, from `low` on, whose slice ends after that time.
 * @param {Slices} slices
 * @param {number[]} row
 * @param {number} time
 * @param {number} low
 */
function firstAfter({ start_ns, duration_ns }, row, time, low) {
  for (let high = row.length; low < high;) {
    const middle = (low + high) >> 1;
    if (start_ns[row[middle]] + duration_ns[row[middle]] > time) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/**
 * Of the slices that share a pixel only the first is kept, so the work follows the width, not the trace.
 * @param {Slices} slices
 * @param {number[][]} rows
 * @param {Window} shown
 * @param {number} width
 * @returns {Box<Slice>[][]}
 */
export function layOut(slices, rows, shown, width) {
  const scale = width / (shown.to - shown.from);
  const laidOut = rows.map((row) => {
    /** @type {Box<Slice>[]} */
    const boxes = [];
    let coveredPx = 0;
    for (let at = firstAfter(slices, row, shown.from, 0); at < row.length;) {
      const index = row[at];
      const x = Math.max((slices.start_ns[index] - shown.from) * scale, coveredPx);
      if (x >= width) {
        break;
      }
      const end = (slices.start_ns[index] + slices.duration_ns[index] - shown.from) * scale;
      coveredPx = Math.min(Math.max(end, x + 1), width);
      boxes.push({ node: { index }, x, width: coveredPx - x });
      at = firstAfter(slices, row, shown.from + coveredPx / scale, at + 1);
    }
    return boxes;
  });
  // A row is empty only if all below it are.
  return laidOut.filter((boxes) => boxes.length > 0);
}

const SHORTEST_NS = 1000;

/**
 * The nearest window that lies within the request.
 * @param {Window} wanted
 * @param {number} lengthNs
 * @returns {Window}
 */
export function within({ from, to }, lengthNs) {
  const length = Math.round(Math.min(Math.max(to - from, SHORTEST_NS), lengthNs));
  const start = Math.round(Math.min(Math.max(from, 0), lengthNs - length));
  return { from: start, to: start + length };
}
