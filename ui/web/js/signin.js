// Trades the token for a cookie, so that the token is never stored in the browser or put in a URL.

import { byId } from './dom.js';
import { followTheme } from './theme.js';

/** @param {SubmitEvent} event */
async function signIn(event) {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (byId('token'));
  // A header carries bytes, one to a character.
  const bytes = String.fromCharCode(...new TextEncoder().encode(input.value.trim()));
  const headers = { Authorization: `Bearer ${bytes}` };
  const response = await fetch('api/v1/session', { method: 'POST', headers }).catch(() => null);
  if (response?.ok) {
    location.replace(`./${location.hash}`);
  } else if (response?.status === 401) {
    byId('problem').textContent = 'That is not the token.';
    input.select();
  } else {
    const answer = await response?.json().catch(() => null);
    byId('problem').textContent = answer?.error ?? 'The server does not answer.';
  }
}

followTheme();
byId('form').addEventListener('submit', signIn);
