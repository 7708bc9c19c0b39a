// The service and range pickers in the page's top bar.

import { h } from '../dom.js';
import { moment } from '../format.js';
import { parameter } from '../state.js';
import { toggleTheme } from '../theme.js';
import { icon } from './icons.js';
import { picker, setChoices } from './parts.js';

/** @type {[string, string][]} values of "from"; the API's default is the empty one */
const RANGES = [
  ['-5m', 'Last 5 minutes'],
  ['', 'Last 15 minutes'],
  ['-1h', 'Last hour'],
  ['-6h', 'Last 6 hours'],
  ['-24h', 'Last 24 hours'],
  ['-7d', 'Last 7 days'],
];

/** @param {string} text a time as the API takes it */
function describeTime(text) {
  if (/^[\d.]+$/.test(text)) {
    return moment(new Date(Number(text) * 1000));
  }
  return text.includes(':') ? moment(text) : text;
}

/** @param {HTMLSelectElement} select */
function updateRange(select) {
  const from = parameter('from');
  const to = parameter('to');
  if (!to && RANGES.some(([value]) => value === from)) {
    setChoices(select, RANGES, from);
    return;
  }
  const label = `${describeTime(from || '15 minutes')} to ${describeTime(to || 'now')}`;
  setChoices(select, [['custom', label], ...RANGES], 'custom');
}

/**
 * @param {'refresh' | 'theme'} name
 * @param {string} label
 * @param {() => void} onClick
 */
function iconButton(name, label, onClick) {
  const button = h('button', { title: label, 'aria-label': label }, icon(name));
  button.addEventListener('click', onClick);
  return button;
}

/** @param {() => void} onRefresh */
export function controls(onRefresh) {
  const service = picker('Service', (value) => ({ service: value, version: null, endpoint: null }));
  const range = picker('Time range', (value) => ({ from: value, to: null }));
  /** @type {string[]} */
  let known = [];

  /** @param {string[]} [services] those in the range, once they are known */
  function update(services = known) {
    known = services;
    const names = new Set(['', ...known, parameter('service')]);
    setChoices(service, [...names].map((name) => [name, name || 'All services']), parameter('service'));
    updateRange(range);
  }

  const refresh = iconButton('refresh', 'Refresh', onRefresh);
  return { elements: [service, range, refresh, iconButton('theme', 'Light or dark', toggleTheme)], update };
}
