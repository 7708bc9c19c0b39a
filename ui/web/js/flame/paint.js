// Draws a layout on a canvas.

import { lastPart } from '../format.js';

/** @import {Box} from './layout.js' */
/** @import {CallNode} from './tree.js' */

export const ROW_PX = 21;
const INSET_PX = 5;
/** Browsers draw nothing on a taller canvas. A very deep graph loses sharpness instead. */
const CANVAS_PX_MAX = 16384;

/**
 * Drops the namespace or the folder first, and only then cuts.
 * @param {string} name
 * @param {number} room in characters
 */
export function fitLabel(name, room) {
  if (name.length <= room) {
    return name;
  }
  const short = name.startsWith('{closure:')
    ? `{closure:${lastPart(name.slice('{closure:'.length))}`
    : lastPart(name.replaceAll('\\', '/'));
  if (short.length <= room) {
    return short;
  }
  return room < 3 ? '' : `${short.slice(0, room - 1)}…`;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Box[][]} rows
 * @param {{colour: (node: CallNode) => string, isFaint: (node: CallNode) => boolean}} style
 */
export function paint(canvas, rows, { colour, isFaint }) {
  const height = rows.length * ROW_PX;
  const ratio = Math.min(devicePixelRatio, CANVAS_PX_MAX / height);
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * ratio);
  canvas.height = Math.round(height * ratio);

  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  const { color, fontSize, fontFamily } = getComputedStyle(canvas);
  context.scale(ratio, ratio);
  context.font = `${fontSize} ${fontFamily}`;
  context.textBaseline = 'middle';
  // The font is monospaced, so one measurement serves all labels.
  const characterWidth = context.measureText('m').width;

  for (const { node, x, width } of rows.flat()) {
    const y = node.depth * ROW_PX;
    context.globalAlpha = isFaint(node) ? 0.3 : 1;
    context.fillStyle = colour(node);
    if (width < 2 * INSET_PX) {
      context.fillRect(x, y, Math.max(width - 0.5, 0.5), ROW_PX - 1);
      continue;
    }
    context.beginPath();
    context.roundRect(x, y, width - 1, ROW_PX - 1, 3);
    context.fill();
    context.globalAlpha = isFaint(node) ? 0.6 : 1;
    context.fillStyle = color;
    const label = fitLabel(node.name, Math.floor((width - 2 * INSET_PX) / characterWidth));
    context.fillText(label, x + INSET_PX, y + ROW_PX / 2);
  }
}
