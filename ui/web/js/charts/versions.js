// Marks on a chart where a service's new version was first seen.

import { h, styled } from '../dom.js';

/** @import {Service} from '../types.js' */

/** @type {{atMs: number, service: string, version: string}[]} */
let changes = [];

/** @param {Service[]} services of the page's scope, each one's versions oldest first */
export function setVersions(services) {
  const versioned = services.filter((row) => row.version);
  changes = versioned
    .filter((row, index) => versioned[index - 1]?.name === row.name)
    .map((row) => ({ atMs: Date.parse(row.first), service: row.name, version: String(row.version) }));
  dispatchEvent(new Event('versions'));
}

/**
 * @param {import('../range.js').Range} range of the chart
 * @param {(ms: number) => number} toPx
 */
export function versionMarks({ fromMs, toMs }, toPx) {
  return changes.filter(({ atMs }) => atMs >= fromMs && atMs < toMs).map(({ atMs, service, version }) => {
    const label = h('span', { title: `${service} ${version}` }, version);
    return styled(h('div', { class: 'version-mark' }, label), { left: `${toPx(atMs)}px` });
  });
}
