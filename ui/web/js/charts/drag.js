import { h, styled } from '../dom.js';

/** A shorter drag is a click with an unsteady hand. */
const DRAG_PX_MIN = 5;

/**
 * Lets the user drag across an element, and shades what they have covered.
 * @param {HTMLElement} element
 * @param {(leftPx: number, rightPx: number) => void} onSelect
 */
export function dragToSelect(element, onSelect) {
  const shade = h('div', { class: 'selection', hidden: true });
  const xOf = (/** @type {PointerEvent} */ event) =>
    Math.min(Math.max(event.clientX - element.getBoundingClientRect().left, 0), element.clientWidth);
  /** @type {number | null} */
  let startPx = null;

  function end() {
    startPx = null;
    shade.hidden = true;
  }

  element.append(shade);
  element.addEventListener('pointerdown', (event) => {
    startPx = event.button === 0 ? xOf(event) : null;
  });
  element.addEventListener('pointermove', (event) => {
    if (!event.buttons) {
      end();
    }
    if (startPx === null || (shade.hidden && Math.abs(xOf(event) - startPx) < DRAG_PX_MIN)) {
      return;
    }
    // Not before now, since capturing takes a click away from the element under the pointer.
    element.setPointerCapture(event.pointerId);
    shade.hidden = false;
    const nowPx = xOf(event);
    styled(shade, { left: `${Math.min(startPx, nowPx)}px`, width: `${Math.abs(nowPx - startPx)}px` });
  });
  element.addEventListener('pointerup', (event) => {
    if (startPx !== null && !shade.hidden) {
      onSelect(Math.min(startPx, xOf(event)), Math.max(startPx, xOf(event)));
    }
    end();
  });
  element.addEventListener('pointercancel', end);
}
