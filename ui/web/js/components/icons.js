import { svg } from '../dom.js';

/** Strokes on a grid of 16 by 16. */
const PATHS = {
  close: 'M4.5 4.5l7 7M11.5 4.5l-7 7',
  download: 'M8 2.5v8M4.5 7.5L8 11l3.5-3.5M3 13.5h10',
  keys: 'M1.5 4h13v8.5h-13zM4.5 6.8h0M8 6.8h0M11.5 6.8h0M5.5 9.8h5',
  refresh: 'M13.3 9.5A5.5 5.5 0 1 1 12.8 5.3M13.5 2v3.5H10',
  theme: 'M13.5 9.5A6 6 0 1 1 6.5 2.5a5.2 5.2 0 0 0 7 7z',
};

/** @param {keyof typeof PATHS} name */
export function icon(name) {
  const attributes = { class: 'icon', viewBox: '0 0 16 16', 'aria-hidden': true };
  return svg('svg', attributes, svg('path', { d: PATHS[name] }));
}
