// Where time went, by kind.

import { h, styled } from '../dom.js';
import { duration, percent } from '../format.js';

/** @import {TimeSplit} from '../types.js' */

/** @type {Record<string, string>} */
const LABELS = {
  cpu: 'CPU',
  runqueue: 'Run queue',
  db: 'Database',
  cache: 'Cache',
  http: 'HTTP',
  io: 'I/O',
  lock: 'Locks',
  sleep: 'Sleep',
  other: 'Other waits',
};

/** @param {string} kind */
export function kindLabel(kind) {
  return LABELS[kind] ?? kind;
}

/** @param {string} kind */
export function kindColour(kind) {
  return `var(--kind-${kind in LABELS ? kind : 'other'})`;
}

/** @param {string} colour */
export function swatch(colour) {
  return styled(h('span', { class: 'swatch' }), { '--kind': colour });
}

/** @param {TimeSplit} split */
function parts(split) {
  const entries = Object.entries(split).filter(([, us]) => us > 0);
  const sum = entries.reduce((total, [, us]) => total + us, 0);
  return entries.map(([kind, us]) => ({ kind, us, share: us / sum, label: kindLabel(kind) }));
}

/**
 * @param {number} length from 0 to 1
 * @param {TimeSplit | null} split null draws one plain bar
 * @param {string} [extraClass]
 */
export function budgetBar(length, split, extraClass = '') {
  const bar = h('div', { class: `bar ${extraClass}` });
  if (!split) {
    bar.append(styled(h('span'), { width: `${100 * length}%` }));
    return bar;
  }
  const pieces = parts(split);
  for (const { kind, share } of pieces) {
    bar.append(styled(h('span'), { width: `${100 * length * share}%`, '--kind': kindColour(kind) }));
  }
  bar.title = pieces.map(({ label, us, share }) => `${label}: ${duration(us)} (${percent(share, 1)})`)
    .join('\n');
  return bar;
}

/**
 * @param {TimeSplit} split
 * @param {{durations?: boolean}} [options] whether to give them beside the shares
 */
export function budgetLegend(split, { durations = false } = {}) {
  const items = parts(split).map(({ kind, us, share, label }) => {
    const amount = durations ? `${duration(us)} · ${percent(share, 1)}` : percent(share, 1);
    return h('span', {}, swatch(kindColour(kind)), label, h('span', { class: 'muted' }, amount));
  });
  return h('div', { class: 'legend' }, ...items);
}
