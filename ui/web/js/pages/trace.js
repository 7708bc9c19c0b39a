// Waits for a trace that was asked for, and then makes way for its request's page.

import { getTrace } from '../api.js';
import { emptyState } from '../components/empty.js';
import { h } from '../dom.js';
import { current, linkTo, parameter } from '../state.js';

/** @type {import('../app.js').Page} */
export async function tracePage(signal) {
  const { id } = current();
  const { state } = await getTrace(id, 'json', signal);
  const what = parameter('endpoint') || 'a matching request';
  const back = h('a', { href: linkTo(parameter('endpoint') ? 'endpoint' : '') }, 'Go back');

  if (state === 'done') {
    location.replace(linkTo(`requests/${id}`));
  }
  const content = state === 'expired'
    ? emptyState('This trace has expired', `No request to ${what} came in time. `, back, ' to ask again.')
    : emptyState('Waiting for the next request', `The trace shows here once ${what} has been served.`);
  return { title: 'Trace', content: [content] };
}
