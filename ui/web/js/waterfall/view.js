// A request's spans and CPU samples on one time axis.

import { kindColour, kindLabel, swatch } from '../components/budget.js';
import { sql, stackList } from '../components/code.js';
import { badge, facts, line, muted } from '../components/parts.js';
import { h, styled } from '../dom.js';
import { count, counted, duration, percent } from '../format.js';
import { linkTo, parameter, remember } from '../state.js';
import { axisTicks, foldSpans, hasCallSite } from './model.js';

/** @import {Child} from '../dom.js' */
/** @import {RequestDetail} from '../types.js' */
/** @import {SpanGroup} from './model.js' */

/** From this many calls on, a folded row looks like a loop worth mending. */
const SUSPICIOUS_REPEATS = 10;
const NO_CPU = 'The worker was ready to run, but the CPUs were busy or its CPU limit was used up.';

class Axis {
  /** @param {number} lengthUs */
  constructor(lengthUs) {
    this.lengthUs = Math.max(lengthUs, 1);
  }

  /** @param {number} us */
  #share(us) {
    return `${(100 * us) / this.lengthUs}%`;
  }

  /**
   * @param {number} startUs
   * @param {number} durationUs
   * @param {string} colour
   * @param {{title: string, faint?: boolean}} options
   */
  mark(startUs, durationUs, colour, { title, faint }) {
    const element = h('span', { class: faint ? 'mark faint' : 'mark', title });
    return styled(element, { left: this.#share(startUs), width: this.#share(durationUs), '--kind': colour });
  }

  /**
   * @param {Child[]} marks
   * @param {{labelled?: boolean}} [options]
   */
  track(marks, { labelled = false } = {}) {
    const ticks = axisTicks(this.lengthUs).map((us) =>
      styled(h('span', { class: 'tick' }, labelled && (us ? duration(us) : '0')), { left: this.#share(us) }));
    return h('span', { class: 'track' }, ...ticks, ...marks);
  }
}

/**
 * @param {'div' | 'summary'} tag
 * @param {Node} label
 * @param {Child} amount
 * @param {Node} track
 */
function row(tag, label, amount, track) {
  return h(tag, { class: 'waterfall-row' }, label, h('span', { class: 'number' }, amount), track);
}

/**
 * @param {SpanGroup} group
 * @param {RequestDetail} request
 */
function groupDetail({ first, spans, total_us }, request) {
  const isCall = first.source === 'call';
  const longest = Math.max(...spans.map((span) => span.duration_us));
  const ranking = linkTo('queries', { query: first.query, open: first.query, endpoint: null });
  return h(
    'div',
    { class: 'sections' },
    first.system && sql(first.name, 'block'),
    facts([
      ['Kind', first.system ?? kindLabel(first.kind)],
      ['Peer', first.peer],
      ['Calls', isCall && count(spans.length)],
      ['Measured as', !isCall && 'time off the CPU; one call can wait many times, or never'],
      ['Starts at', duration(first.start_us)],
      ['Longest', spans.length > 1 && duration(longest)],
      ['Share of the request', percent(total_us, request.wall_us)],
      ['See', first.query && h('a', { href: ranking }, 'this query in all requests')],
    ]),
    hasCallSite(first) ? stackList(first.stack) : h('p', { class: 'muted' }, NO_CPU),
  );
}

/** @param {SpanGroup} group */
function groupLabel({ first, spans }) {
  const isCall = first.source === 'call';
  const tone = spans.length >= SUSPICIOUS_REPEATS ? 'warn' : undefined;
  const label = line(
    swatch(kindColour(first.kind)),
    isCall ? spans.length > 1 && badge(`${spans.length}×`, tone) : badge('wait'),
    first.system ? sql(first.name, 'cut') : h('code', { class: 'cut' }, first.name),
    !first.system && first.peer && muted(first.peer),
  );
  label.classList.add('disclosure');
  return label;
}

/**
 * @param {SpanGroup} group
 * @param {string} id its value of the parameter "open"
 * @param {RequestDetail} request
 * @param {Axis} axis
 */
function groupRow(group, id, request, axis) {
  const marks = group.spans.map((span) => {
    const title = `${duration(span.duration_us)} at ${duration(span.start_us)}`;
    return axis.mark(span.start_us, span.duration_us, kindColour(span.kind), { title });
  });
  const summary = row('summary', groupLabel(group), duration(group.total_us), axis.track(marks));
  const details = h('details', { open: parameter('open') === id }, summary);
  details.addEventListener('toggle', () => {
    details.children[1]?.remove();
    if (details.open) {
      details.append(groupDetail(group, request));
    }
    if (details.isConnected && (details.open || parameter('open') === id)) {
      remember({ open: details.open ? id : null });
    }
  });
  return details;
}

/**
 * @param {RequestDetail} request
 * @param {Axis} axis
 */
function requestRow({ response_us, wall_us }, axis) {
  const colour = 'var(--accent)';
  const after = { title: 'Busy after the response was sent', faint: true };
  const marks = [
    axis.mark(0, response_us, colour, { title: 'Until the client was served' }),
    wall_us > response_us && axis.mark(response_us, wall_us - response_us, colour, after),
  ];
  return row('div', line(swatch(colour), 'Request'), duration(wall_us), axis.track(marks));
}

/**
 * @param {RequestDetail} request
 * @param {Axis} axis
 */
function samplesRow({ samples }, axis) {
  const colour = kindColour('cpu');
  const marks = samples.map(({ at_us, stack }) =>
    axis.mark(at_us, 0, colour, { title: `${stack?.[0]?.function ?? '[unknown]'} at ${duration(at_us)}` }));
  const label = line(swatch(colour), 'On the CPU', muted(counted(samples.length, 'sample')));
  return row('div', label, null, axis.track(marks));
}

/** @param {RequestDetail} request */
export function waterfall(request) {
  const spanEnds = request.spans.map((span) => span.start_us + span.duration_us);
  const axis = new Axis(Math.max(request.wall_us, ...spanEnds));
  return h(
    'div',
    { class: 'waterfall' },
    row('div', muted('Span'), muted('Time'), axis.track([], { labelled: true })),
    requestRow(request, axis),
    request.samples.length > 0 && samplesRow(request, axis),
    ...foldSpans(request.spans).map((group, index) => groupRow(group, String(index), request, axis)),
  );
}
