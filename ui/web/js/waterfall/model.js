// What a request's waterfall shows. No drawing here.

import { applicationFrame } from '../origin.js';

/** @import {Frame, Sample, Span} from '../types.js' */
/** @typedef {{first: Span, spans: Span[], total_us: number}} SpanGroup */

/**
 * A wait for a CPU can strike anywhere, and the code that it interrupts is not its cause.
 * @param {Span} span
 */
export function hasCallSite(span) {
  return span.kind !== 'runqueue';
}

/**
 * Folds the spans that do the same thing from the same place, also when others come between them, as they
 * do in a loop that runs two statements.
 * @param {Span[]} spans by start
 * @returns {SpanGroup[]} by their first start
 */
export function foldSpans(spans) {
  /** @type {Map<string, SpanGroup>} */
  const groups = new Map();
  for (const span of spans) {
    const site = hasCallSite(span) && span.stack;
    const key = JSON.stringify([span.kind, span.source, span.name, span.peer, site]);
    const group = groups.get(key) ?? { first: span, spans: [], total_us: 0 };
    group.spans.push(span);
    group.total_us += span.duration_us;
    groups.set(key, group);
  }
  return [...groups.values()];
}

/**
 * @param {Sample[]} samples
 * @returns {{frame: Frame, samples: Sample[]}[]} by the application's line that they fell in, most first
 */
export function foldSamples(samples) {
  /** @type {Map<string, {frame: Frame, samples: Sample[]}>} */
  const groups = new Map();
  for (const sample of samples) {
    const stack = sample.stack?.length ? sample.stack : [{ function: '[unknown]', file: null, line: null }];
    const frame = applicationFrame(stack) ?? stack[0];
    const key = JSON.stringify(frame);
    const group = groups.get(key) ?? { frame, samples: [] };
    group.samples.push(sample);
    groups.set(key, group);
  }
  return [...groups.values()].sort((a, b) => b.samples.length - a.samples.length);
}

/**
 * Up to five round times from 0 on, none so near the end that its label would not fit.
 * @param {number} lengthUs
 */
export function axisTicks(lengthUs) {
  const rough = Math.max(lengthUs / 5, 1);
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= rough) ?? 10);
  return Array.from({ length: Math.floor((0.87 * lengthUs) / step) + 1 }, (_, index) => index * step);
}
