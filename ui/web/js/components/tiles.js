// Headline numbers.

import { h, svg } from '../dom.js';

/** @import {Child} from '../dom.js' */

/**
 * @param {string} label
 * @param {string} value
 * @param {Child} note
 * @param {Child} [chart]
 */
export function tile(label, value, note, chart) {
  const parts = [h('span', { class: 'muted' }, label), h('strong', {}, value), h('small', {}, note), chart];
  return h('div', { class: 'card tile' }, ...parts);
}

/** @param {Child[]} items */
export function tiles(...items) {
  return h('div', { class: 'tiles' }, ...items);
}

/**
 * A trend from a baseline of zero. Unknown values leave a gap.
 * @param {(number | null)[]} values
 * @param {import('./parts.js').Tone} [tone]
 */
export function sparkline(values, tone) {
  const top = Math.max(...values.map((value) => value ?? 0)) || 1;
  const isUnknown = (/** @type {number} */ x) => (values[x] ?? null) === null;
  /** @type {[x: number, y: number][][]} */
  const runs = [];
  values.forEach((value, x) => {
    if (value === null) {
      return;
    }
    if (isUnknown(x - 1)) {
      runs.push([]);
    }
    // A run reaches to the edges of its first and last steps, so that one value alone is still a line.
    const left = isUnknown(x - 1) ? x : x + 0.5;
    const right = isUnknown(x + 1) ? x + 1 : x + 0.5;
    runs[runs.length - 1].push([left, 1 - value / top], [right, 1 - value / top]);
  });
  const lines = runs.map((run) => `M${run.join('L')}`);
  const areas = runs.map((run, index) => `${lines[index]}V1H${run[0][0]}Z`);
  const attributes = {
    class: tone ? `sparkline tone-${tone}` : 'sparkline',
    viewBox: `0 0 ${values.length} 1`,
    preserveAspectRatio: 'none',
    'aria-hidden': true,
  };
  return svg(
    'svg',
    attributes,
    svg('path', { class: 'area', d: areas.join('') }),
    svg('path', { d: lines.join(''), 'vector-effect': 'non-scaling-stroke' }),
  );
}
