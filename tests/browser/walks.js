// What a user does in the pages. Unless a walk says otherwise, the server has watched the demo shop.

import assert from 'node:assert/strict';

/** @import {Page} from 'playwright-core' */
/** @typedef {{page: Page, argument: string, problems: string[]}} Walk */

const ORDERS = 'GET /orders/{id}';
const REPEATED_QUERY = 'SELECT * FROM products WHERE id = ?';
const DATA_PAGES = ['endpoints', 'queries', 'flamegraph', 'requests'];

/**
 * Loads a page afresh, as a link from elsewhere does.
 * @param {Page} page
 * @param {string} path
 */
async function open(page, path) {
  await page.goto('about:blank');
  await page.goto(`/#/${path}`);
  await page.locator('main[aria-busy="false"]').waitFor();
}

/**
 * @param {Page} page
 * @param {string} route
 */
async function api(page, route) {
  return (await page.request.get(`/api/v1/${route}`)).json();
}

/** @param {Walk} walk */
async function ranking({ page }) {
  /** @type {import('../../ui/web/js/types.js').Endpoint[]} */
  const endpoints = (await api(page, 'endpoints')).endpoints;
  const names = page.locator('tbody a.name');
  await open(page, '');
  assert.deepEqual(await names.allTextContents(), endpoints.map((row) => row.name));

  await page.getByRole('button', { name: 'Errors' }).click();
  assert.equal(await names.first().textContent(), 'POST /checkout/{id}');
  await page.getByRole('searchbox').fill('ORDERS');
  await page.reload();
  await page.locator('th[aria-sort="descending"]', { hasText: 'Errors' }).waitFor();
  assert.deepEqual(await names.allTextContents(), [ORDERS]);

  await page.getByLabel('Service').selectOption('shop');
  await page.getByLabel('Time range').selectOption('Last hour');
  await page.locator('nav a[href*="from=-1h"]', { hasText: 'Status' }).click();
  await page.getByRole('row', { name: /shop ok .*8\.2/ }).waitFor();
  assert.match(page.url(), /status\?from=-1h&service=shop$/);
}

/** @param {Walk} walk */
async function waterfall({ page }) {
  await open(page, '');
  await page.getByRole('link', { name: ORDERS, exact: true }).click();
  await page.getByRole('link', { name: /^GET \/orders\/\d+$/ }).first().click();
  const folded = page.locator('details', { hasText: REPEATED_QUERY });
  await folded.getByText('12×').click();
  assert.equal(await folded.locator('.mark').count(), 12);
  await folded.getByRole('listitem').filter({ hasText: /OrderController::show.*\.php:\d+/ }).waitFor();

  await page.reload();
  await folded.getByRole('link', { name: 'this query in all requests' }).click();
  await page.getByRole('columnheader', { name: 'Called from' }).waitFor();
  await page.goBack();
  await page.getByRole('heading', { name: 'Waterfall' }).waitFor();
}

/** @param {Walk} walk */
async function queries({ page }) {
  await open(page, 'queries');
  await page.getByRole('searchbox').fill(REPEATED_QUERY);
  await page.getByRole('button', { name: REPEATED_QUERY }).first().press('Enter');
  await page.locator('.detail').getByText(/\.php:\d+$/).first().waitFor();
  await page.getByRole('link', { name: 'the requests that ran it' }).click();
  await page.getByRole('link', { name: /^GET \// }).first().waitFor();
}

/** @param {Walk} walk */
async function flamegraph({ page }) {
  const canvas = page.locator('canvas');
  const reset = page.getByRole('button', { name: 'Reset zoom' });
  const picture = () => canvas.evaluate((element) => /** @type {HTMLCanvasElement} */ (element).toDataURL());
  await open(page, 'flamegraph?endpoint=GET /products/{id}/recommendations');
  await page.locator('canvas[height]').waitFor();
  const whole = await picture();

  const script = { position: { x: 400, y: 30 } };
  await canvas.hover(script);
  assert.match(await page.getByRole('tooltip').innerText(), /index\.php:\d+/);
  await canvas.click(script);
  await canvas.press('ArrowDown');
  assert.notEqual(await picture(), whole);
  await page.reload();
  await reset.click();
  assert(await reset.isDisabled());
  await page.goBack();
  await reset.and(page.locator(':enabled')).waitFor();

  await page.getByRole('searchbox').fill('similarity');
  await page.getByText(/^[1-9][\d.]*% matched$/).waitFor();
  await page.getByRole('link', { name: 'Wall clock' }).click();
  await page.getByRole('heading', { name: /\d m?s in [\d,]+ requests/ }).waitFor();
  assert.equal(await page.getByRole('searchbox').inputValue(), 'similarity');

  const download = page.waitForEvent('download');
  await page.getByRole('link', { name: 'SVG' }).click();
  assert.equal(await (await download).failure(), null);
}

/** @param {Walk} walk */
async function narrowAndDark({ page }) {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const { requests } = await api(page, `requests?endpoint=${ORDERS}`);
  await page.setViewportSize({ width: 800, height: 700 });
  await page.emulateMedia({ colorScheme: 'dark' });
  for (const path of [...DATA_PAGES, `requests/${requests[0].id}`, 'status']) {
    await open(page, path);
    assert.equal(await page.locator('.empty').count(), 0, path);
    const overflowing = await page.locator('html, .scroller').evaluateAll((elements) =>
      elements.filter((element) => element.scrollWidth > element.clientWidth).length);
    assert.equal(overflowing, 0, path);
  }

  const dark = await background();
  await page.getByRole('button', { name: 'Light or dark' }).click();
  await open(page, '');
  assert.notEqual(await background(), dark);
}

/** @param {Walk} walk its argument is the token */
async function signIn({ page, argument, problems }) {
  const token = page.getByLabel('Token');
  await page.goto('/#/queries');
  await token.fill('wrong');
  await token.press('Enter');
  await page.getByText('That is not the token.').waitFor();
  await token.fill(argument);
  await token.press('Enter');
  await page.getByText(REPEATED_QUERY).first().waitFor();
  // Chromium logs the refusal.
  assert.match(problems.shift() ?? '', /401/);
}

/** @param {Walk} walk the server has no data; its argument is the reason that the pages must give */
async function empty({ page, argument }) {
  for (const path of DATA_PAGES) {
    await open(page, path);
    assert((await page.locator('.empty').innerText()).includes(argument), path);
  }
}

/** @param {Walk} walk the server has seen one request, whose second frame's file is named as the argument */
async function markup({ page, argument }) {
  await open(page, 'requests');
  await page.getByRole('link', { name: 'bold' }).click();
  await page.getByRole('link', { name: 'Flamegraph of this request' }).click();
  const canvas = page.locator('canvas[height]');
  await canvas.press('ArrowDown');
  await canvas.press('ArrowDown');
  await page.getByText(argument).first().waitFor();
  assert.equal(await page.locator('main img, main b').count(), 0);
}

/** @type {Record<string, (walk: Walk) => Promise<void>>} */
export const WALKS = { ranking, waterfall, queries, flamegraph, narrowAndDark, signIn, empty, markup };
