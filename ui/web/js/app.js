// Shows the page that the URL names.

import { get } from './api.js';
import { controls } from './components/controls.js';
import { emptyState } from './components/empty.js';
import { lossNotice, targetNotices } from './components/notices.js';
import { heading } from './components/parts.js';
import { byId, h, present } from './dom.js';
import { endpointsPage } from './pages/endpoints.js';
import { flamegraphPage } from './pages/flamegraph.js';
import { queriesPage } from './pages/queries.js';
import { requestPage } from './pages/request.js';
import { requestsPage } from './pages/requests.js';
import { statusPage } from './pages/status.js';
import { current, linkTo } from './state.js';
import { followTheme } from './theme.js';

/** @import {Child} from './dom.js' */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {HTMLElement} [heading] if the title and the scope do not say enough
 * @property {Child[]} content
 * @property {boolean} [lossy]
 */

/** @typedef {(signal: AbortSignal) => Promise<View>} Page the signal fires when the user has moved on */

/** @type {{path: string, label: string, list: Page, one?: Page}[]} the first is the front page */
const TABS = [
  { path: 'endpoints', label: 'Endpoints', list: endpointsPage },
  { path: 'queries', label: 'Queries', list: queriesPage },
  { path: 'flamegraph', label: 'Flamegraph', list: flamegraphPage },
  { path: 'requests', label: 'Requests', list: requestsPage, one: requestPage },
  { path: 'status', label: 'Status', list: statusPage },
];

let showing = new AbortController();
let shownPath = '';
const scopeControls = controls(show);

/**
 * @param {Page | undefined} page
 * @param {AbortSignal} signal
 * @returns {Promise<View>}
 */
async function load(page, signal) {
  if (!page) {
    return { title: 'No such page', content: [emptyState('There is no such page', 'Choose one above.')] };
  }
  try {
    return await page(signal);
  } catch (error) {
    const reason = error instanceof Error ? error.message : String(error);
    return { title: 'Error', content: [emptyState('This page could not be loaded', `Reason: ${reason}.`)] };
  }
}

/**
 * These arrive on their own: a stalled collector must not hold up what is already stored.
 * @param {AbortSignal} signal
 */
async function showSurroundings(signal) {
  const everything = { service: null, version: null, endpoint: null };
  const [services, notices] = await Promise.all([
    get('services', signal, everything).catch(() => null),
    targetNotices(signal),
  ]);
  if (!signal.aborted) {
    scopeControls.update(services?.services.map((service) => service.name));
    byId('target-notices').replaceChildren(...notices);
  }
}

async function show() {
  showing.abort();
  showing = new AbortController();
  const { signal } = showing;
  const { path, page, id } = current();
  const tab = page ? TABS.find((candidate) => candidate.path === page) : TABS[0];
  const main = byId('page');

  const links = TABS.map((each) =>
    h('a', { href: linkTo(each.path), 'aria-current': each === tab && 'page' }, each.label));
  byId('tabs').replaceChildren(...links);
  scopeControls.update();
  main.ariaBusy = 'true';
  showSurroundings(signal);

  const view = await load(id ? tab?.one : tab?.list, signal);
  if (signal.aborted) {
    return;
  }
  document.title = `${view.title} · phpapm`;
  main.replaceChildren(
    ...present([view.heading ?? heading(view.title), view.lossy && lossNotice(), ...view.content]),
  );
  main.ariaBusy = 'false';
  if (path !== shownPath) {
    shownPath = path;
    scrollTo(0, 0);
  }
}

followTheme();
byId('controls').append(...scopeControls.elements);
addEventListener('hashchange', show);
show();
