// Warnings that the numbers on a page are not the whole truth.

import { get } from '../api.js';
import { h } from '../dom.js';
import { counted } from '../format.js';
import { current, linkTo } from '../state.js';

/** @import {Child} from '../dom.js' */

/**
 * @param {string} lead
 * @param {Child[]} rest
 */
export function notice(lead, ...rest) {
  return h('p', { class: 'notice tone-warn', role: 'status' }, h('strong', {}, lead), ' ', ...rest);
}

/** @param {string} text */
export function statusLink(text) {
  return h('a', { href: linkTo('status') }, text);
}

export function lossNotice() {
  const link = statusLink('See what was lost');
  return notice('Some data was lost in this range.', 'Counts may be too low. ', link);
}

/** @param {AbortSignal} signal */
export async function targetNotices(signal) {
  if (current().page === 'status') {
    return [];
  }
  const answer = await get('targets', signal).catch(() => null);
  if (!answer) {
    return [notice('The collector does not answer.', 'The latest requests may be missing.')];
  }
  const [first, ...others] = answer.targets.filter((target) => target.state !== 'ok');
  if (!first) {
    return [];
  }
  const link = statusLink(others.length ? `See ${counted(others.length, 'other target')}` : 'See targets');
  return [notice(`${first.service} is ${first.state}:`, first.reason && `${first.reason}. `, link)];
}
