import { get } from '../api.js';
import { budgetBar } from '../components/budget.js';
import { explainEmpty } from '../components/empty.js';
import { outcomeBadge, requestName } from '../components/outcome.js';
import { badge, card, cardNote, heading, line, muted, segments } from '../components/parts.js';
import { Table, numberColumn } from '../components/table.js';
import { h } from '../dom.js';
import { counted, duration, moment, size } from '../format.js';
import { linkHere, linkTo, parameter } from '../state.js';

/** @import {Column} from '../components/table.js' */
/** @import {RequestRow} from '../types.js' */

/** The page's parameters that go to the API as they are. */
const FILTERS = ['order', 'outcome', 'min_us', 'max_us', 'query', 'trace_id', 'limit'];
/** More rows make the page slow, and a filter finds a request sooner. */
const ROWS_MAX = 1000;

/** @param {RequestRow} request */
function nameCell(request) {
  const name = requestName(request);
  return line(
    h('a', { class: 'name cut', href: linkTo(`requests/${request.id}`), title: name }, name),
    request.partial && badge('partial', 'warn'),
    request.error && muted(request.error.class),
  );
}

/**
 * @param {RequestRow[]} requests
 * @returns {Column<RequestRow>[]}
 */
function columns(requests) {
  const longest = Math.max(...requests.map((request) => request.wall_us));
  return [
    { label: 'Started', cell: (request) => muted(moment(request.start)) },
    { label: 'Status', cell: outcomeBadge },
    { label: 'Request', class: 'wide', cell: nameCell },
    { label: 'Service', class: 'optional', cell: (request) => muted(request.service) },
    { label: 'Time spent', cell: (request) => budgetBar(request.wall_us / longest, request.time_us) },
    numberColumn('Response', 'response_us', duration),
    numberColumn('Memory', 'memory_peak_bytes', size, 'optional'),
  ];
}

/** @param {number} shown */
function moreNote(shown) {
  const link = h('a', { href: linkHere({ limit: String(ROWS_MAX) }) }, 'Show more');
  return cardNote('There are more. ', shown < ROWS_MAX ? link : 'Choose a shorter range or an endpoint.');
}

/** @type {import('../app.js').Page} */
export async function requestsPage(signal) {
  const title = 'Requests';
  const filters = Object.fromEntries(FILTERS.map((name) => [name, parameter(name)]));
  const { requests, truncated, lossy } = await get('requests', signal, filters);
  const top = heading(title);
  top.append(
    segments('order', [['', 'Newest'], ['slowest', 'Slowest']]),
    segments('outcome', [['', 'All'], ['error,died', 'Failed']]),
  );
  if (!requests.length) {
    const advice = 'None that were kept in detail match. Remove a filter, or choose a longer range.';
    return { title, heading: top, lossy, content: [await explainEmpty('No requests', advice, signal)] };
  }
  const list = card(
    counted(requests.length, 'request'),
    [muted('Failed and slow requests are kept in detail, and a share of the rest.')],
    new Table(columns(requests), requests).element,
    truncated && moreNote(requests.length),
  );
  return { title, heading: top, lossy, content: [list] };
}
