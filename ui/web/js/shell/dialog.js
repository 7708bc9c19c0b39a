import { h } from '../dom.js';

/** @import {Child} from '../dom.js' */

/**
 * Escape closes it.
 * @param {string} title
 * @param {Child[]} content
 */
export function openDialog(title, ...content) {
  const close = h('button', {}, 'Close');
  const dialog = h(
    'dialog',
    { class: 'card', 'aria-label': title },
    h('div', { class: 'toolbar' }, h('h2', {}, title), close),
    h('div', { class: 'card-body' }, ...content),
  );
  close.addEventListener('click', () => dialog.close());
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
