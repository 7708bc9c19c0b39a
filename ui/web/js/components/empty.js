// An empty page says why it is empty, and what to do.

import { get } from '../api.js';
import { h } from '../dom.js';
import { moment } from '../format.js';
import { HOUR_MS } from '../range.js';
import { linkHere } from '../state.js';
import { statusLink } from './notices.js';

/** @import {Child} from '../dom.js' */

/** @type {Record<string, string>} by the collector's state */
export const NO_TARGETS = {
  running: 'No PHP process has been found. Start php-fpm: it is picked up by itself.',
  stalled: 'Unknown: the collector is stopped, starting or short of CPU. See its log.',
  absent: 'This server only reads a database. To watch PHP, start "sudo phpapm run".',
};

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export function emptyState(title, ...advice) {
  return h('section', { class: 'card empty' }, h('h2', {}, title), h('p', {}, ...advice));
}

/** @param {string} newest the end of the stored data */
function linkToNewest(newest) {
  const from = new Date(Date.parse(newest) - HOUR_MS).toISOString();
  return h('a', { href: linkHere({ from, to: newest }) }, 'Show its last hour');
}

/**
 * Looks for a cause that is common to all pages, before it falls back on this page's own.
 * @param {string} title
 * @param {string} advice for when PHP is watched and the range has data
 * @param {AbortSignal} signal
 */
export async function explainEmpty(title, advice, signal) {
  const [{ collector, store }, live, inRange] = await Promise.all([
    get('status', signal),
    get('targets', signal, { namespace: null, service: null, pod: null }).catch(() => null),
    get('services', signal, { namespace: null, service: null, pod: null, version: null, endpoint: null }),
  ]);
  if (inRange.services.some((service) => service.count > 0)) {
    return emptyState(title, advice);
  }
  if (collector.state === 'stalled') {
    return emptyState(title, 'The collector is stopped, starting or short of CPU. See its log.');
  }
  if (collector.state === 'absent') {
    if (store.newest) {
      const end = `No collector is attached, and the stored data ends at ${moment(store.newest)}. `;
      return emptyState(title, end, linkToNewest(store.newest));
    }
    const command = h('code', {}, 'sudo phpapm run');
    return emptyState(title, 'The database is empty and no collector is attached. Start one: ', command);
  }
  if (!live?.targets.length) {
    return emptyState(title, NO_TARGETS.running);
  }
  if (live.targets.every((target) => target.state === 'unsupported')) {
    return emptyState(title, 'PHP was found but cannot be watched. ', statusLink('See why'));
  }
  const quiet = 'PHP is being watched, but served nothing in this range. ';
  return emptyState(title, quiet, 'Send it a request, or choose a longer range.');
}
