// Ranges of time.

import { minute } from './format.js';
import { navigate, parameter } from './state.js';

/** @import {Ranged, Timeseries} from './types.js' */
/** @typedef {{fromMs: number, toMs: number}} Range */

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
const DEFAULT_LENGTH_MS = 15 * MINUTE_MS;

/** @type {Record<string, number>} */
const UNITS_MS = { s: 1000, m: MINUTE_MS, h: HOUR_MS, d: 24 * HOUR_MS };

/**
 * @param {string} text such as "-1h30m"
 * @returns {number} without its sign
 */
export function parseDuration(text) {
  const parts = [...text.matchAll(/([\d.]+)([smhd])/g)];
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNITS_MS[unit], 0);
}

/** @param {string} text a time as the API takes it */
export function parseTime(text) {
  if (!text || text === 'now' || text.startsWith('-')) {
    return Date.now() - parseDuration(text);
  }
  return /^[\d.]+$/.test(text) ? Number(text) * 1000 : Date.parse(text);
}

/** @returns {Range} by the browser's clock; an answer has it by the server's */
export function shownRange() {
  const toMs = parseTime(parameter('to'));
  return { fromMs: parameter('from') ? parseTime(parameter('from')) : toMs - DEFAULT_LENGTH_MS, toMs };
}

/**
 * @param {Pick<Ranged, 'from' | 'to'>} answer
 * @returns {Range}
 */
export function rangeOf({ from, to }) {
  return { fromMs: Date.parse(from), toMs: Date.parse(to) };
}

/**
 * The range of the same length before a series. Rollups count whole, so it ends where the first one starts.
 * @param {Pick<Timeseries, 'from' | 'to' | 'step_s'>} series
 * @returns {Range}
 */
export function rangeBefore(series) {
  const { fromMs, toMs } = rangeOf(series);
  const rollupMs = series.step_s * 1000 >= HOUR_MS ? HOUR_MS : MINUTE_MS;
  const endMs = fromMs - (fromMs % rollupMs);
  return { fromMs: endMs - (toMs - fromMs), toMs: endMs };
}

/**
 * What can be compared when nothing came before a range, as after the collector's first start.
 * @param {Timeseries} series
 * @returns {{earlier: Range, later: Range} | null} null if all its requests are in one step
 */
export function halvesOf({ points, to }) {
  const startsMs = points.filter((point) => point.count).map((point) => Date.parse(point.start));
  const middleMs = startsMs[Math.floor(startsMs.length / 2)];
  if (startsMs.length < 2) {
    return null;
  }
  const earlier = { fromMs: startsMs[0], toMs: middleMs };
  return { earlier, later: { fromMs: middleMs, toMs: Date.parse(to) } };
}

/** @param {Range} range */
export function rangeParameters({ fromMs, toMs }) {
  // The API takes no time before 1970.
  const seconds = (/** @type {number} */ ms, least = 1) => String(Math.max(Math.round(ms / 1000), least));
  return { from: seconds(fromMs), to: seconds(toMs, 2) };
}

/** @param {Range} range */
export function describeRange({ fromMs, toMs }) {
  return `${minute(fromMs)} to ${minute(toMs)}`;
}

/**
 * A range that would reach the future follows the present instead.
 * @param {Range} range
 */
function showRange({ fromMs, toMs }) {
  const minutes = Math.max(Math.round((toMs - fromMs) / MINUTE_MS), 1);
  const isOver = toMs < Date.now() - MINUTE_MS;
  navigate(isOver ? rangeParameters({ fromMs, toMs }) : { from: `-${minutes}m`, to: null });
}

/** @param {1 | -1} direction */
export function moveRange(direction) {
  const { fromMs, toMs } = shownRange();
  const stepMs = direction * (toMs - fromMs);
  showRange({ fromMs: fromMs + stepMs, toMs: toMs + stepMs });
}

export function widenRange() {
  const { fromMs, toMs } = shownRange();
  const halfMs = (toMs - fromMs) / 2;
  showRange({ fromMs: fromMs - halfMs, toMs: toMs + halfMs });
}
