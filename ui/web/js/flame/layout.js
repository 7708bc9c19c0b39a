// Where each frame of a flamegraph goes. No drawing here.

/** @import {CallNode} from './tree.js' */
/** @import {Box} from './paint.js' */

/** A narrower frame is left out with all that it calls, so the work follows the width, not the tree. */
const WIDTH_PX_MIN = 0.5;

/**
 * The focus and its callers fill the width.
 * @param {CallNode} focus
 * @param {number} width
 * @returns {Box<CallNode>[][]} a row for each depth, from left to right
 */
export function layOut(focus, width) {
  /** @type {Box<CallNode>[][]} */
  const rows = [];
  for (let node = focus.parent; node; node = node.parent) {
    rows.unshift([{ node, x: 0, width }]);
  }
  const scale = width / focus.total;

  /**
   * @param {CallNode} node
   * @param {number} x
   */
  function place(node, x) {
    if (node.total * scale < WIDTH_PX_MIN) {
      return;
    }
    rows[node.depth] ??= [];
    rows[node.depth].push({ node, x, width: node.total * scale });
    let childX = x;
    for (const child of node.children) {
      place(child, childX);
      childX += child.total * scale;
    }
  }

  place(focus, 0);
  return rows;
}

/**
 * @template Item
 * @param {Box<Item>[][]} rows
 * @param {number} depth
 * @param {number} x
 */
export function nodeAt(rows, depth, x) {
  return rows[depth]?.find((box) => x >= box.x && x < box.x + box.width)?.node;
}
