import { get } from '../api.js';
import { budgetBar } from '../components/budget.js';
import { frameText, sql } from '../components/code.js';
import { explainEmpty } from '../components/empty.js';
import { card, cardNote, facts, line, muted } from '../components/parts.js';
import { Table, numberColumn } from '../components/table.js';
import { h } from '../dom.js';
import { count, duration, lastPart, place } from '../format.js';
import { linkTo, parameter } from '../state.js';

/** @import {Column} from '../components/table.js' */
/** @import {Caller, Query} from '../types.js' */

/** @type {Column<Caller>[]} */
const CALLER_COLUMNS = [
  { label: 'Called from', class: 'wrap', cell: (caller) => h('span', {}, ...frameText(caller)) },
  numberColumn('Calls', 'count'),
  numberColumn('Total', 'total_us', duration),
];

/** @param {Query} query */
function detail(query) {
  const requests = linkTo('requests', { query: query.id, order: 'slowest' });
  return h(
    'div',
    { class: 'sections' },
    sql(query.text, 'block'),
    facts([
      ['System', query.system],
      ['p50', duration(query.p50_us)],
      ['p99', duration(query.p99_us)],
      ['Max', duration(query.max_us)],
      ['See', h('a', { href: requests }, 'the requests that ran it')],
    ]),
    query.callers.length ? new Table(CALLER_COLUMNS, query.callers).element : muted('No caller is known.'),
    query.callers_truncated && muted('Rarer callers are left out.'),
  );
}

/** @param {Query} query */
function statementCell({ text, callers: [caller, ...others] }) {
  const more = others.length ? ` and ${others.length} more` : '';
  const from = caller && `${caller.function} · ${lastPart(place(caller))}${more}`;
  return h('span', {}, line(sql(text, 'cut')), from && line(h('small', { class: 'muted cut' }, from)));
}

/**
 * @param {Query[]} queries by total time
 * @returns {Column<Query>[]}
 */
function columns(queries) {
  const most = queries[0].total_us;
  return [
    { label: 'Statement', class: 'wide', cell: statementCell },
    { label: 'Time spent', cell: (row) => budgetBar(row.total_us / most, { db: row.total_us }) },
    numberColumn('Total', 'total_us', duration),
    numberColumn('Calls', 'count'),
    numberColumn('p50', 'p50_us', duration, 'optional'),
    numberColumn('p95', 'p95_us', duration),
    numberColumn('Max', 'max_us', duration, 'optional'),
  ];
}

/** @param {Query} query */
function searchText({ text, callers }) {
  return [text, ...callers.map((caller) => `${caller.function} ${place(caller)}`)].join('\n');
}

/** @type {import('../app.js').Page} */
export async function queriesPage(signal) {
  const title = 'Queries';
  const { queries, truncated, lossy } = await get('queries', signal, { query: parameter('query') });
  if (!queries.length) {
    const advice = 'No request in this scope ran SQL. Remove a filter, or choose a longer range.';
    return { title, lossy, content: [await explainEmpty('No queries', advice, signal)] };
  }
  const table = new Table(columns(queries), queries, {
    sort: 'total_us',
    text: searchText,
    detail: { id: (query) => query.id, render: detail },
  });
  const ranking = card(
    'Statements and their callers',
    [table.searchBox('Search SQL or callers')],
    table.element,
    truncated && cardNote(`Only the ${count(queries.length)} that took the most time are listed.`),
  );
  return { title, lossy, content: [ranking] };
}
