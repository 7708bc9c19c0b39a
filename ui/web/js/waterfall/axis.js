// A request's time axis, and the rows that are drawn against it.

import { h, styled } from '../dom.js';
import { duration } from '../format.js';
import { axisTicks } from './model.js';

/** @import {Child} from '../dom.js' */

export class Axis {
  /** @param {import('../types.js').RequestDetail} request */
  constructor({ wall_us, spans }) {
    this.lengthUs = Math.max(wall_us, ...spans.map((span) => span.start_us + span.duration_us), 1);
  }

  /** @param {number} us */
  #share(us) {
    return `${(100 * us) / this.lengthUs}%`;
  }

  /**
   * @param {number} startUs
   * @param {number} durationUs
   * @param {string} colour
   * @param {{title: string, faint?: boolean}} options
   */
  mark(startUs, durationUs, colour, { title, faint }) {
    const element = h('span', { class: faint ? 'mark faint' : 'mark', title });
    return styled(element, { left: this.#share(startUs), width: this.#share(durationUs), '--kind': colour });
  }

  /**
   * @param {Child[]} marks
   * @param {{labelled?: boolean}} [options]
   */
  track(marks, { labelled = false } = {}) {
    const ticks = axisTicks(this.lengthUs).map((us) =>
      styled(h('span', { class: 'tick' }, labelled && (us ? duration(us) : '0')), { left: this.#share(us) }));
    return h('span', { class: 'track' }, ...ticks, ...marks);
  }
}

/**
 * @param {'div' | 'summary'} tag
 * @param {Node} label
 * @param {Child} amount
 * @param {Node} track
 */
export function row(tag, label, amount, track) {
  return h(tag, { class: 'waterfall-row' }, label, h('span', { class: 'number' }, amount), track);
}
