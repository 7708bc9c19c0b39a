// node run.js WALK URL [ARGUMENT]: takes one walk in Chromium, and fails on any error in its console.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import path from 'node:path';

import { chromium } from 'playwright-core';

import * as edges from './walks/edges.js';
import * as incident from './walks/incident.js';
import * as shop from './walks/shop.js';

/** @type {Record<string, (walk: import('./steps.js').Walk) => Promise<void>>} */
const WALKS = { ...edges, ...incident, ...shop };

function findChromium() {
  const candidates = (process.env.PATH ?? '').split(':').map((folder) => path.join(folder, 'chromium'));
  const found = process.env.CHROMIUM ?? candidates.find((candidate) => existsSync(candidate));
  assert(found, 'Chromium is not on the PATH: install it, or set CHROMIUM');
  return found;
}

const [name, baseURL, argument] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: findChromium() });
/** @type {string[]} */
const problems = [];
try {
  const context = await browser.newContext({ baseURL, viewport: { width: 1280, height: 900 } });
  const page = await context.newPage();
  page.on('pageerror', (error) => problems.push(String(error)));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  page.on('request', (request) => request.url().startsWith(baseURL) || problems.push(request.url()));
  await WALKS[name]({ page, argument, problems });
} finally {
  await browser.close();
}
assert.deepEqual(problems, []);
