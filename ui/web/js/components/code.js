// SQL and PHP stacks.

import { h } from '../dom.js';
import { place } from '../format.js';
import { originOf } from '../origin.js';

/** @import {Frame} from '../types.js' */

const KEYWORDS = `AND AS ASC BEGIN BETWEEN BY COMMIT DELETE DESC DISTINCT FOR FROM GROUP HAVING IN INNER
  INSERT INTO IS JOIN LEFT LIKE LIMIT NOT NULL OFFSET ON OR ORDER ROLLBACK SELECT SET UNION UPDATE VALUES
  WHERE WITH`;
const KEYWORD = new RegExp(`(?<![\`".])\\b(${KEYWORDS.split(/\s+/).join('|')})\\b`, 'i');

/**
 * @param {string} text
 * @param {string} className "cut" for one line, "block" for all of it
 */
export function sql(text, className) {
  const parts = text.split(KEYWORD).map((part, index) =>
    index % 2 ? h('span', { class: 'keyword' }, part) : part);
  return h('code', { class: className }, ...parts);
}

/** @param {Frame} frame */
export function frameText(frame) {
  // Top-level code is named by its file.
  const name = frame.function === frame.file ? '(top level)' : frame.function;
  return [h('code', {}, name), ' ', h('code', { class: 'muted' }, place(frame))];
}

/**
 * Innermost first, with the application's own frames in bold.
 * @param {Frame[] | null} stack
 */
export function stackList(stack) {
  if (!stack) {
    return h('p', { class: 'muted' }, 'Its stack is not known.');
  }
  const items = stack.map((frame) =>
    h('li', { class: originOf(frame).kind === 'application' && 'own' }, ...frameText(frame)));
  return h('ol', { class: 'stack block', tabindex: 0, 'aria-label': 'Stack, innermost first' }, ...items);
}
