import { queryString, scope } from './state.js';

/** @import {Parameters} from './state.js' */
/** @import {Answers, Canvass, Progress, RequestDetail, Slices, Trace} from './types.js' */

/**
 * @param {string} route
 * @param {Parameters} [parameters] beyond those of the page's scope
 */
export function apiUrl(route, parameters = {}) {
  return `api/v1/${route}${queryString({ ...scope(), ...parameters })}`;
}

/**
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {RequestInit} [options]
 */
async function fetchJson(url, signal, options) {
  const response = await fetch(url, { signal, ...options }).catch(() => {
    throw new Error('the server does not answer: check that phpapm is running');
  });
  if (response.status === 401) {
    location.replace(`signin.html${location.hash}`);
  }
  if (!response.ok) {
    const answer = await response.json().catch(() => ({}));
    throw new Error(answer.error ?? `the server answered with status ${response.status}`);
  }
  return response.json();
}

/** @param {Error} error */
export function isStall(error) {
  return error.message.startsWith('the collector does not answer');
}

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {AbortSignal} signal
 * @param {Parameters} [parameters]
 * @returns {Promise<Answers[Route]>}
 */
export function get(route, signal, parameters) {
  return fetchJson(apiUrl(route, parameters), signal);
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {Promise<RequestDetail>}
 */
export function getRequest(id, signal) {
  return fetchJson(apiUrl(`requests/${encodeURIComponent(id)}`), signal);
}

/**
 * @template {'json' | 'slices'} Format
 * @param {string} id
 * @param {Format} format
 * @param {AbortSignal} signal
 * @returns {Promise<Format extends 'json' ? Trace & Progress : Slices>}
 */
export function getTrace(id, format, signal) {
  return fetchJson(apiUrl(`traces/${encodeURIComponent(id)}`, { format }), signal);
}

/**
 * @param {'traces'} route
 * @param {object} body
 * @param {AbortSignal} signal
 * @returns {Promise<Canvass & {id: string}>}
 */
export function post(route, body, signal) {
  return fetchJson(`api/v1/${route}`, signal, { method: 'POST', body: JSON.stringify(body) });
}
