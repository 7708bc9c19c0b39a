// The parts of the pages that need no browser.

import assert from 'node:assert/strict';
import test from 'node:test';

import { layOut, nodeAt } from '../../ui/web/js/flame/layout.js';
import { fitLabel } from '../../ui/web/js/flame/paint.js';
import { buildTree, linesByWeight, search } from '../../ui/web/js/flame/tree.js';
import { duration, percent } from '../../ui/web/js/format.js';
import { originOf } from '../../ui/web/js/origin.js';
import { axisTicks, foldSpans } from '../../ui/web/js/waterfall/model.js';

/**
 * @param {string} name
 * @param {number} line
 */
function frame(name, line) {
  return { function: name, file: '/app/a.php', line };
}

/** main calls work from two lines, and work calls itself. */
function exampleTree() {
  return buildTree({
    frames: [frame('main', 1), frame('main', 2), frame('work', 7), frame('parse', 9)],
    nodes: [[-1, 0, 0], [0, 2, 10], [-1, 1, 10], [2, 2, 20], [3, 2, 30], [2, 3, 30]],
  });
}

test('the lines of a function merge, and keep their weights', () => {
  const [root, main] = exampleTree();

  assert.deepEqual([root.total, main.total, main.self], [100, 100, 10]);
  assert.deepEqual(linesByWeight(main), [[2, 90], [1, 10]]);
  assert.deepEqual(main.children.map(({ name, total }) => [name, total]), [['parse', 30], ['work', 60]]);
});

test('a search weighs a recursive stack once', () => {
  const { matches, weight } = search(exampleTree()[0], 'WORK');

  assert.deepEqual([matches.size, weight], [2, 60]);
});

test('a zoomed frame and its callers fill the width', () => {
  const [root, main, work] = exampleTree();

  assert.equal(nodeAt(layOut(root, 1000), 2, 299)?.name, 'parse');
  assert.equal(nodeAt(layOut(root, 1000), 2, 300), work);
  assert.equal(nodeAt(layOut(main, 1000), 2, 900), undefined);
  const widths = layOut(work, 600).map((row) => row.map((box) => box.width));
  assert.deepEqual(widths, [[600], [600], [600], [300]]);
});

test('a label loses its namespace before its end', () => {
  assert.equal(fitLabel('App\\Shop\\Cart::total', 12), 'Cart::total');
  assert.equal(fitLabel('App\\Shop\\Cart::total', 7), 'Cart::…');
  assert.equal(fitLabel('{closure:/app/src/a.php:7}', 20), '{closure:a.php:7}');
});

test('vendor code is grouped by package, and a release folder changes no group', () => {
  assert.deepEqual(originOf({ file: '/r1/vendor/acme/orm/A.php' }), { kind: 'vendor', group: 'acme/orm' });
  assert.deepEqual(originOf({ file: '/r1/src/A.php' }), originOf({ file: '/r2/src/A.php' }));
  assert.equal(originOf({ file: null }).kind, 'engine');
});

test('repeats fold across other spans, but not across call sites', () => {
  const common = { kind: 'db', source: 'call', system: 'mysql', query: null, peer: null, duration_us: 5 };
  /** @type {[name: string, line: number][]} */
  const calls = [['A', 1], ['B', 2], ['A', 1], ['B', 2], ['A', 3]];
  const spans = calls.map(([name, line], start_us) =>
    ({ ...common, name, start_us, stack: [frame('f', line)] }));

  const groups = foldSpans(spans).map((group) => [group.first.name, group.total_us]);

  assert.deepEqual(groups, [['A', 10], ['B', 10], ['A', 5]]);
  assert.equal(foldSpans(spans.map((span) => ({ ...span, kind: 'runqueue', name: 'wait' }))).length, 1);
});

test('ticks are round', () => {
  assert.deepEqual(axisTicks(179_000), [0, 50_000, 100_000, 150_000]);
  assert.deepEqual(axisTicks(1), [0]);
});

test('unknown and small are never shown as zero', () => {
  assert.deepEqual([null, 0, 999, 999_999, 107e6].map(duration), ['–', '0 µs', '999 µs', '1 s', '107 s']);
  assert.deepEqual([percent(0, 0), percent(0, 5), percent(1, 1e6)], ['–', '0%', '<0.1%']);
});
