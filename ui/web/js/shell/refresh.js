// Loads the page again now and then, but never under the hands of someone who is reading it closely.

import { byId, h } from '../dom.js';
import { navigate, parameter } from '../state.js';

/** @import {Route} from './routes.js' */

const RETRY_MS = 1000;
const IN_USE = 'main input:focus, main select:focus, main canvas:hover, .plot:hover, dialog[open]';

const STATES = {
  on: { label: 'Auto', title: 'The page refreshes by itself. Click to pause.' },
  held: { label: 'Held', title: 'The page does not refresh while you point, type, select or zoom in it.' },
  paused: { label: 'Paused', title: 'Click to let the page refresh by itself.' },
  fixed: { label: 'Fixed', title: 'What this page shows is in the past, and does not change.' },
};

export function isInUse() {
  const scrollers = byId('page').querySelectorAll('.stack, .flame-window, .side-body');
  return Boolean(
    document.querySelector(IN_USE)
      || getSelection()?.toString()
      || parameter('zoom')
      || [...scrollers].some((element) => element.scrollTop > 0),
  );
}

export class Refresher {
  button = h('button', { id: 'auto-refresh' });
  #timer = 0;
  #refresh;

  /** @param {() => void} refresh */
  constructor(refresh) {
    this.#refresh = refresh;
    this.#showState('on');
    this.button.addEventListener('click', () => navigate({ paused: parameter('paused') ? null : '1' }));
  }

  stop() {
    clearTimeout(this.#timer);
  }

  /**
   * Counts from when a page has loaded, so that a slow server is not asked twice at once.
   * @param {Route | undefined} route
   */
  start(route) {
    if (!route?.refreshS || (parameter('to') && !route.showsNow)) {
      this.#showState('fixed');
    } else if (parameter('paused')) {
      this.#showState('paused');
    } else {
      this.#showState('on');
      this.#wait(route.refreshS * 1000);
    }
  }

  /** @param {number} ms */
  #wait(ms) {
    this.#timer = window.setTimeout(() => {
      if (document.hidden || isInUse()) {
        this.#showState('held');
        this.#wait(RETRY_MS);
      } else {
        this.#refresh();
      }
    }, ms);
  }

  /** @param {keyof typeof STATES} state */
  #showState(state) {
    this.button.dataset.state = state;
    this.button.textContent = STATES[state].label;
    this.button.title = STATES[state].title;
    this.button.disabled = state === 'fixed';
  }
}
