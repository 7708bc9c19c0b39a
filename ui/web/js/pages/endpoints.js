import { get } from '../api.js';
import { budgetBar, budgetLegend } from '../components/budget.js';
import { explainEmpty } from '../components/empty.js';
import { icon } from '../components/icons.js';
import { card, cardNote, line, muted } from '../components/parts.js';
import { Table, numberColumn } from '../components/table.js';
import { sparkline, tile, tiles } from '../components/tiles.js';
import { h } from '../dom.js';
import { count, counted, duration, percent, rate } from '../format.js';
import { linkTo } from '../state.js';

/** @import {Column} from '../components/table.js' */
/** @import {Endpoint, Timeseries} from '../types.js' */

/** A step that has only just begun holds too few requests to show a trend. */
const STEP_AGE_MS_MIN = 10_000;

/** @param {Timeseries} series */
function summaryTiles({ summary, points: all, to }) {
  const known = all.filter((point) => point.rate !== null);
  const points = known.filter((point, index) =>
    index === 0 || Date.parse(to) - Date.parse(point.start) >= STEP_AGE_MS_MIN);

  /**
   * @param {string} label
   * @param {'p50_us' | 'p95_us' | 'p99_us'} key
   * @param {string} note
   */
  function latency(label, key, note) {
    return tile(label, duration(summary[key]), note, sparkline(points.map((point) => point[key])));
  }

  const rates = sparkline(points.map((point) => point.rate));
  const errors = sparkline(points.map((point) => (point.count ? point.errors / point.count : null)), 'bad');
  return tiles(
    tile('Throughput', rate(summary.rate), counted(summary.count, 'request'), rates),
    tile('Error rate', percent(summary.errors, summary.count), `${count(summary.errors)} failed`, errors),
    latency('Median', 'p50_us', 'response time'),
    latency('p95', 'p95_us', '1 in 20 is slower'),
    latency('p99', 'p99_us', `slowest ${duration(summary.max_us)}`),
  );
}

/**
 * @param {string} page
 * @param {Endpoint} row
 * @param {import('../state.js').Parameters} [more]
 */
function linkFor(page, row, more) {
  return linkTo(page, { service: row.service, endpoint: row.name, ...more });
}

/** @param {Endpoint} row */
function errorsCell(row) {
  if (!row.errors) {
    return muted('0%');
  }
  const href = linkFor('requests', row, { outcome: 'error,died' });
  return h('a', { class: 'bad', href, title: counted(row.errors, 'error') }, percent(row.errors, row.count));
}

/** @param {Endpoint} row */
function shortcutsCell(row) {
  const links = /** @type {const} */ (['flamegraph', 'queries']).map((page) => {
    const label = `The ${page} of ${row.name}`;
    return h('a', { href: linkFor(page, row), title: label, 'aria-label': label }, icon(page));
  });
  return h('span', { class: 'shortcuts' }, ...links);
}

/**
 * @param {Endpoint[]} endpoints by total time
 * @returns {Column<Endpoint>[]}
 */
function columns(endpoints) {
  const hasManyServices = endpoints.some((row) => row.service !== endpoints[0].service);

  /** @param {Endpoint} row */
  function nameCell(row) {
    const href = linkFor('requests', row, { order: 'slowest' });
    const link = h('a', { class: 'name cut', href, title: row.name }, row.name);
    return line(link, hasManyServices && muted(row.service));
  }

  return [
    { label: 'Endpoint', class: 'wide', cell: nameCell },
    { label: 'Time spent', cell: (row) => budgetBar(row.total_us / endpoints[0].total_us, row.time_us) },
    numberColumn('Total', 'total_us', duration),
    numberColumn('Requests', 'count'),
    { ...numberColumn('Errors', 'errors'), value: (row) => row.errors / row.count, cell: errorsCell },
    numberColumn('p50', 'p50_us', duration, 'optional'),
    numberColumn('p95', 'p95_us', duration),
    numberColumn('p99', 'p99_us', duration, 'optional'),
    numberColumn('Max', 'max_us', duration, 'optional'),
    { label: 'Open', class: 'number', cell: shortcutsCell },
  ];
}

/** @type {import('../app.js').Page} */
export async function endpointsPage(signal) {
  const title = 'Endpoints';
  const [{ endpoints, truncated, lossy }, series] = await Promise.all([
    get('endpoints', signal),
    get('timeseries', signal),
  ]);
  if (!endpoints.length) {
    const advice = 'None match this service and these filters. Remove one, or choose a longer range.';
    return { title, lossy, content: [await explainEmpty('No requests', advice, signal)] };
  }
  const text = (/** @type {Endpoint} */ row) => `${row.name} ${row.service}`;
  const table = new Table(columns(endpoints), endpoints, { sort: 'total_us', text });
  const ranking = card(
    'Where the time goes',
    [table.searchBox('Search endpoints')],
    table.element,
    series.summary.time_us && h('div', { class: 'card-footer' }, budgetLegend(series.summary.time_us)),
    truncated && cardNote(`Only the ${count(endpoints.length)} that took the most time are listed.`),
  );
  return { title, lossy, content: [summaryTiles(series), ranking] };
}
