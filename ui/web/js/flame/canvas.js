// Rows of boxes that scroll, have a tooltip and can be clicked. What a box is, and what the horizontal axis
// means, is up to the owner.

import { h, present, styled, whenSized } from '../dom.js';
import { nodeAt } from './layout.js';
import { ROW_PX, paint } from './paint.js';

/** @import {Child} from '../dom.js' */
/** @import {Box, Look} from './paint.js' */

const TOOLTIP_GAP_PX = 14;
/** How many callers stay in sight above a row that is scrolled to. */
const CONTEXT_ROWS = 3;

/**
 * @template Item
 * @typedef {object} Options
 * @property {string} help for those who cannot see it
 * @property {(width: number) => Box<Item>[][]} layOut
 * @property {() => Look<Item>} look
 * @property {(item: Item) => Child[]} describe fills the tooltip
 * @property {(item: Item) => void} onClick
 */

/** @template Item */
export class FlameCanvas {
  canvas = h('canvas', { tabindex: 0, role: 'img' });
  #content = h('div', {}, this.canvas);
  #window = h('div', { class: 'flame-window' }, this.#content);
  #tooltip = h('div', { class: 'card tooltip', role: 'tooltip', hidden: true });
  element = h('div', { class: 'flame' }, this.#window, this.#tooltip);
  /** @type {Box<Item>[][]} */
  #rows = [];
  /** @type {Item | undefined} */
  #described;
  /** @type {number | null} */
  #wantedDepth = null;
  #options;

  /**
   * @param {Options<Item>} options
   * @param {AbortSignal} signal ends the listening
   */
  constructor(options, signal) {
    const { canvas } = this;
    this.#options = options;
    canvas.ariaLabel = options.help;
    canvas.addEventListener('mousemove', (event) => this.#showTooltip(event));
    canvas.addEventListener('mouseleave', () => this.#hideTooltip());
    canvas.addEventListener('click', (event) => {
      const item = this.#itemUnder(event);
      if (item) {
        options.onClick(item);
      }
    });
    this.#window.addEventListener('scroll', () => this.repaint());
    whenSized(this.#content, signal, () => this.draw());
  }

  /** @param {number} [depth] of a row to bring into sight, with what is under it */
  draw(depth) {
    const width = this.#content.clientWidth;
    this.#wantedDepth = depth ?? this.#wantedDepth;
    if (!width) {
      return;
    }
    this.#rows = this.#options.layOut(width);
    styled(this.#content, { height: `${this.#rows.length * ROW_PX}px` });
    styled(this.canvas, { height: `${Math.min(this.#rows.length * ROW_PX, this.#window.clientHeight)}px` });
    if (this.#wantedDepth !== null) {
      this.#reveal(this.#wantedDepth);
      this.#wantedDepth = null;
    }
    this.repaint();
  }

  /** Enough if only the look has changed. */
  repaint() {
    this.#hideTooltip();
    paint(this.canvas, this.#rows, this.#window.scrollTop, this.#options.look());
  }

  /** @param {number} depth */
  #reveal(depth) {
    const offsetPx = depth * ROW_PX - this.#window.scrollTop;
    if (offsetPx < 0 || offsetPx > this.#window.clientHeight / 2) {
      this.#window.scrollTop = (depth - CONTEXT_ROWS) * ROW_PX;
    }
  }

  /** @param {MouseEvent} event */
  #itemUnder(event) {
    return nodeAt(this.#rows, Math.floor((event.offsetY + this.#window.scrollTop) / ROW_PX), event.offsetX);
  }

  #hideTooltip() {
    this.#tooltip.hidden = true;
  }

  /** @param {MouseEvent} event */
  #showTooltip(event) {
    const item = this.#itemUnder(event);
    const tooltip = this.#tooltip;
    tooltip.hidden = !item;
    if (!item) {
      return;
    }
    if (item !== this.#described) {
      this.#described = item;
      tooltip.replaceChildren(...present(this.#options.describe(item)));
    }
    const left = Math.min(event.clientX, innerWidth - tooltip.offsetWidth - 3 * TOOLTIP_GAP_PX);
    const below = event.clientY + TOOLTIP_GAP_PX;
    const above = event.clientY - TOOLTIP_GAP_PX - tooltip.offsetHeight;
    const top = below + tooltip.offsetHeight < innerHeight ? below : above;
    styled(tooltip, { left: `${left + TOOLTIP_GAP_PX}px`, top: `${top}px` });
  }
}
