// Draws rows of boxes on a canvas.

import { shortName } from '../format.js';

export const ROW_PX = 20;
const INSET_PX = 5;

/**
 * @template Item
 * @typedef {{node: Item, x: number, width: number}} Box
 */

/**
 * @template Item
 * @typedef {object} Look
 * @property {(item: Item) => string} name
 * @property {(item: Item) => string} colour
 * @property {(item: Item) => boolean} isFaint
 * @property {(item: Item) => boolean} isMarked
 */

/**
 * Drops the namespace or the folder first, and only then cuts.
 * @param {string} name
 * @param {number} room in characters
 */
export function fitLabel(name, room) {
  if (name.length <= room) {
    return name;
  }
  const short = shortName(name);
  if (short.length <= room) {
    return short;
  }
  return room < 3 ? '' : `${short.slice(0, room - 1)}…`;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} topPx
 */
function prepare(canvas, topPx) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  const { color, fontSize, fontFamily } = getComputedStyle(canvas);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.translate(0, -topPx);
  context.font = `${fontSize} ${fontFamily}`;
  context.textBaseline = 'middle';
  context.strokeStyle = color;
  // The font is monospaced, so one measurement serves all labels.
  return { context, ink: color, characterWidth: context.measureText('m').width };
}

/**
 * The canvas is a window on the rows, so the work does not grow with their number.
 * @template Item
 * @param {HTMLCanvasElement} canvas
 * @param {Box<Item>[][]} rows
 * @param {number} topPx how far down the window is
 * @param {Look<Item>} look
 */
export function paint(canvas, rows, topPx, look) {
  const { context, ink, characterWidth } = prepare(canvas, topPx);
  const end = Math.min(Math.ceil((topPx + canvas.clientHeight) / ROW_PX), rows.length);
  for (let depth = Math.max(Math.floor(topPx / ROW_PX), 0); depth < end; depth++) {
    const y = depth * ROW_PX;
    for (const { node, x, width } of rows[depth]) {
      const isFaint = look.isFaint(node);
      context.globalAlpha = isFaint ? 0.3 : 1;
      context.fillStyle = look.colour(node);
      if (width < 2 * INSET_PX) {
        context.fillRect(x, y, Math.max(width - 0.5, 0.5), ROW_PX - 1);
      } else {
        context.beginPath();
        context.roundRect(x, y, width - 1, ROW_PX - 1, 3);
        context.fill();
        context.globalAlpha = isFaint ? 0.6 : 1;
        context.fillStyle = ink;
        const label = fitLabel(look.name(node), Math.floor((width - 2 * INSET_PX) / characterWidth));
        context.fillText(label, x + INSET_PX, y + ROW_PX / 2);
      }
      if (look.isMarked(node)) {
        context.globalAlpha = 1;
        context.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 0.5), ROW_PX - 2);
      }
    }
  }
}
