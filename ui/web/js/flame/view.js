// The flamegraph that answers the mouse and the keyboard.

import { h, styled } from '../dom.js';
import { isDark } from '../theme.js';
import { frameColour } from './colours.js';
import { layOut, nodeAt } from './layout.js';
import { ROW_PX, paint } from './paint.js';

/** @import {CallNode} from './tree.js' */

const TOOLTIP_GAP_PX = 14;
const HELP = 'Flamegraph. The arrow keys zoom to a caller, a callee or a neighbour; Escape zooms out.';

/**
 * @param {CallNode} node
 * @param {number} step
 */
function neighbour(node, step) {
  return node.parent?.children[node.parent.children.indexOf(node) + step];
}

/** @type {Record<string, (focus: CallNode, root: CallNode) => CallNode | null | undefined>} */
const KEYS = {
  ArrowUp: (focus) => focus.parent,
  ArrowDown: (focus) => [...focus.children].sort((a, b) => b.total - a.total)[0],
  ArrowLeft: (focus) => neighbour(focus, -1),
  ArrowRight: (focus) => neighbour(focus, 1),
  Escape: (_, root) => root,
};

export class Flamegraph {
  #canvas = h('canvas', { tabindex: 0, role: 'img', 'aria-label': HELP });
  #tooltip = h('div', { class: 'card tooltip', role: 'tooltip', hidden: true });
  element = h('div', { class: 'flame' }, this.#canvas, this.#tooltip);
  /** @type {import('./layout.js').Box[][]} */
  #rows = [];
  /** @type {Set<CallNode> | null} */
  #matches = null;
  #width = 0;

  /**
   * @param {object} options
   * @param {CallNode} options.root
   * @param {(node: CallNode) => Node[]} options.describe fills the tooltip
   * @param {(node: CallNode) => void} options.onZoom asks the owner to call show()
   * @param {AbortSignal} options.signal ends the listening
   */
  constructor({ root, describe, onZoom, signal }) {
    this.focus = root;
    const canvas = this.#canvas;
    canvas.addEventListener('mousemove', (event) => this.#showTooltip(event, describe));
    canvas.addEventListener('mouseleave', () => {
      this.#tooltip.hidden = true;
    });
    canvas.addEventListener('click', (event) => {
      const node = this.#nodeUnder(event);
      if (node) {
        onZoom(node);
      }
    });
    canvas.addEventListener('keydown', (event) => {
      const node = KEYS[event.key]?.(this.focus, root);
      if (node) {
        event.preventDefault();
        onZoom(node);
      }
    });

    const observer = new ResizeObserver(([{ contentRect }]) => {
      // Drawing sets the height, which must not happen while sizes are being reported.
      if (contentRect.width !== this.#width) {
        this.#width = contentRect.width;
        requestAnimationFrame(() => this.#draw());
      }
    });
    observer.observe(canvas);
    signal.addEventListener('abort', () => observer.disconnect());
    addEventListener('themechange', () => this.#draw(), { signal });
  }

  /**
   * @param {CallNode} focus
   * @param {Set<CallNode> | null} matches the frames that stand out, or null if there is no search
   */
  show(focus, matches) {
    this.focus = focus;
    this.#matches = matches;
    this.#tooltip.hidden = true;
    this.#draw();
  }

  #draw() {
    if (!this.#width) {
      return;
    }
    const dark = isDark();
    this.#rows = layOut(this.focus, this.#width);
    paint(this.#canvas, this.#rows, {
      colour: (node) => frameColour(node, dark),
      isFaint: (node) => (this.#matches ? !this.#matches.has(node) : node.depth < this.focus.depth),
    });
  }

  /** @param {MouseEvent} event */
  #nodeUnder(event) {
    return nodeAt(this.#rows, Math.floor(event.offsetY / ROW_PX), event.offsetX);
  }

  /**
   * @param {MouseEvent} event
   * @param {(node: CallNode) => Node[]} describe
   */
  #showTooltip(event, describe) {
    const node = this.#nodeUnder(event);
    const tooltip = this.#tooltip;
    tooltip.hidden = !node;
    if (!node) {
      return;
    }
    tooltip.replaceChildren(...describe(node));
    const left = Math.min(event.clientX, innerWidth - tooltip.offsetWidth - 3 * TOOLTIP_GAP_PX);
    const below = event.clientY + TOOLTIP_GAP_PX;
    const above = event.clientY - TOOLTIP_GAP_PX - tooltip.offsetHeight;
    const top = below + tooltip.offsetHeight < innerHeight ? below : above;
    styled(tooltip, { left: `${left + TOOLTIP_GAP_PX}px`, top: `${top}px` });
  }
}
