// Merges the API's fine buckets into bars of equal width on a logarithmic axis. No drawing here.

/** @import {Bucket} from '../types.js' */

const BINS_MAX = 56;
const BINS_PER_DOUBLING = [16, 8, 4, 2, 1];
/** Empty bins on each side, so that a narrow distribution looks narrow. */
const MARGIN = 2;
/** In microseconds, they reach past an hour. */
const POWERS_OF_TEN = Array.from({ length: 11 }, (_, exponent) => 10 ** exponent);

/** @param {number} us */
function doublings(us) {
  return Math.log2(Math.max(us, 1));
}

/**
 * @param {Bucket[]} buckets shortest first, and at least one
 * @returns {{bins: (Bucket | null)[], shareAt: (us: number) => number}} a bin reaches exactly as far as its
 *   buckets, so its ends select the requests that it counts; shareAt places a duration along the axis
 */
export function binBuckets(buckets) {
  const low = doublings(buckets[0].min_us);
  const high = doublings(buckets[buckets.length - 1].min_us);
  const density = BINS_PER_DOUBLING.find((each) => (high - low) * each <= BINS_MAX) ?? 1;
  const first = Math.floor(low * density) - MARGIN;
  /** @type {(Bucket | null)[]} */
  const bins = Array(Math.floor(high * density) + MARGIN - first + 1).fill(null);
  for (const { min_us, max_us, count } of buckets) {
    const index = Math.floor(doublings(min_us) * density) - first;
    const bin = bins[index];
    bins[index] = { min_us: bin?.min_us ?? min_us, max_us, count: (bin?.count ?? 0) + count };
  }
  return { bins, shareAt: (us) => (doublings(us) * density - first) / bins.length };
}

/**
 * Round durations, as many as fit along the axis.
 * @param {(us: number) => number} shareAt
 * @param {number} gap the least share between two
 */
export function logTicks(shareAt, gap) {
  /** @type {number[]} */
  const ticks = [];
  for (const factors of [[1], [5, 2], [3, 1.5, 7, 4], [1.2, 2.5, 6, 8, 9]]) {
    const candidates = factors.flatMap((factor) => POWERS_OF_TEN.map((power) => factor * power));
    for (const us of candidates) {
      const share = shareAt(us);
      const fits = share > gap / 3 && share < 1 - gap / 3;
      if (fits && ticks.every((tick) => Math.abs(shareAt(tick) - share) >= gap)) {
        ticks.push(us);
      }
    }
  }
  return ticks.sort((a, b) => a - b);
}
