// node exports.js READER ARGUMENT...: opens an exported profile with software that is not ours, and prints
// what that found as JSON.

import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { gunzipSync } from 'node:zlib';

import { chromium } from 'playwright-core';
import { Profile } from 'pprof-format';

/** @import {Page} from 'playwright-core' */

const SPEEDSCOPE = new URL('../../node_modules/speedscope/dist/release/index.html', import.meta.url);

/**
 * Fails on any dialog, and on any error in the console.
 * @template T
 * @param {(page: Page) => Promise<T>} use
 */
async function inChromium(use) {
  const executablePath = process.env.CHROMIUM ?? String(execSync('command -v chromium')).trim();
  const browser = await chromium.launch({ executablePath });
  /** @type {string[]} */
  const problems = [];
  try {
    const page = await browser.newPage({ viewport: { width: 1020, height: 900 } });
    page.on('dialog', (dialog) => problems.push(dialog.message()) && dialog.dismiss());
    page.on('pageerror', (error) => problems.push(String(error)));
    page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
    return await use(page);
  } finally {
    await browser.close();
    assert.deepEqual(problems, []);
  }
}

/** @param {string} path */
function readPprof(path) {
  const profile = Profile.decode(gunzipSync(readFileSync(path)));
  const text = (/** @type {number | bigint} */ index) => profile.stringTable.strings[Number(index)];
  const functions = new Map(profile.function.map((item) => [item.id, item]));
  const frames = new Map(profile.location.map(({ id, line: [{ functionId, line }] }) => {
    const found = functions.get(functionId);
    assert(found);
    return [id, [text(found.name), text(found.filename) || null, Number(line) || null]];
  }));
  return {
    types: profile.sampleType.map(({ type, unit }) => [text(type), text(unit)]),
    stacks: profile.sample.map(({ locationId, value }) => [
      locationId.map((id) => frames.get(id)).reverse(),
      Number(value[0]),
    ]),
  };
}

/**
 * speedscope saves what it has understood as events that open and close frames.
 * @param {Page} page
 * @param {string} path
 */
async function readWithSpeedscope(page, path) {
  await page.goto('about:blank');
  await page.goto(SPEEDSCOPE.href);
  await page.setInputFiles('#file', path);
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export').click()]);
  const { shared, profiles: [profile] } = JSON.parse(readFileSync(await download.path(), 'utf8'));
  const open = [];
  const stacks = [];
  let since = 0;
  for (const { type, frame, at } of profile.events) {
    if (at > since) {
      stacks.push([[...open], at - since]);
    }
    since = at;
    if (type === 'O') {
      open.push([shared.frames[frame].name, shared.frames[frame].file ?? null]);
    } else {
      open.pop();
    }
  }
  return { unit: profile.unit, stacks };
}

/**
 * The frames that can be seen, each with its tooltip.
 * @param {Page} page
 */
function visibleFrames(page) {
  return page.$$eval('#frames > g', (groups) => groups.map((group) => ({
    tooltip: group.querySelector('title')?.textContent,
    label: group.querySelector('text')?.textContent,
    colour: group.querySelector('rect')?.getAttribute('fill'),
    width: group.querySelector('rect')?.getBoundingClientRect().width,
  })).filter(({ width }) => width));
}

/**
 * @param {Page} page
 * @param {string} url
 * @param {string} zoomTo a function's name
 * @param {string} searchFor
 */
async function useSvg(page, url, zoomTo, searchFor) {
  await page.goto(url);
  const opened = await visibleFrames(page);
  const frame = page.locator('#frames > g').filter({ hasText: `${zoomTo} (` }).first();
  await frame.hover();
  const hint = await page.textContent('#hint');
  await frame.click();
  const zoomed = await visibleFrames(page);
  await page.keyboard.press('Escape');
  await page.keyboard.type(`/${searchFor}`);
  const matched = await page.textContent('#matched');
  const tags = await page.$$eval('*', (elements) => elements.map((element) => element.localName));
  return { opened, hint, zoomed, searched: await visibleFrames(page), matched, tags };
}

/** @type {Record<string, (...words: string[]) => unknown>} */
const READERS = {
  pprof: readPprof,
  speedscope: (...paths) => inChromium(async (page) => {
    const results = [];
    for (const path of paths) {
      results.push(await readWithSpeedscope(page, path));
    }
    return results;
  }),
  svg: (url, path, zoomTo, searchFor) => inChromium(async (page) => ({
    served: await useSvg(page, url, zoomTo, searchFor),
    saved: await useSvg(page, pathToFileURL(path).href, zoomTo, searchFor),
  })),
};

const [reader, ...words] = process.argv.slice(2);
console.log(JSON.stringify(await READERS[reader](...words)));
