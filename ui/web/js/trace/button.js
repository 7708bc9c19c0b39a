// Starts a trace of an endpoint's next request.

import { post } from '../api.js';
import { h } from '../dom.js';
import { linkTo, parameter } from '../state.js';

/** Their names go into the URL. */
const MISSED_MAX = 20;

const CHOICES = [
  { label: 'Timeline', body: { mode: 'timeline' } },
  { label: 'Every call, within the usual budget', body: { mode: 'calls' } },
  { label: 'Every call, adding up to 1 s', body: { mode: 'calls', budget_ms: 1000 } },
  { label: 'Every call, adding up to 10 s', body: { mode: 'calls', budget_ms: 10_000 } },
];

/** @param {AbortSignal} signal */
export function traceButton(signal) {
  const options = CHOICES.map(({ label }) => h('option', {}, label));
  const choice = h('select', { 'aria-label': 'Kind of trace' }, ...options);
  const button = h('button', {}, 'Trace the next request');
  const refusal = h('span', { class: 'bad', role: 'alert' });
  const wanted = { service: parameter('service'), endpoint: parameter('endpoint') };
  const where = parameter('node') ? { node: parameter('node') } : {};

  button.addEventListener('click', async () => {
    button.disabled = true;
    try {
      const body = { ...wanted, ...where, ...CHOICES[choice.selectedIndex].body };
      const { id, unanswered = [] } = await post('traces', body, signal);
      const missed = unanswered.slice(0, MISSED_MAX).map(({ node }) => node).join(', ');
      location.hash = linkTo(`traces/${id}`, { paused: null, missed });
    } catch (error) {
      refusal.textContent = `No trace was started: ${error instanceof Error ? error.message : error}.`;
      button.disabled = false;
    }
  });
  return { controls: [choice, button], refusal };
}
