// The pages of a central server, whose nodes are "quick" and "slow".

import assert from 'node:assert/strict';

import { DATA_PAGES, assertAccessible, card, open, parameters, settled } from '../steps.js';

/** @import {Walk} from '../steps.js' */

const ORDERS = 'GET /orders/{id}';

/** @param {Walk['page']} page */
async function assertNoTalkOfACollector(page) {
  assert.doesNotMatch(await page.locator('body').innerText(), /collector|phpapm run"/i, page.url());
}

/** @param {Walk} walk */
export async function fleetPages({ page }) {
  const endpoint = `endpoint?service=www&endpoint=${encodeURIComponent(ORDERS)}`;
  for (const path of [...DATA_PAGES, endpoint, '?from=1000&to=2000', 'live', 'status']) {
    await open(page, path);
    assert.equal(await page.getByText('could not be loaded').count(), 0, path);
    await assertNoTalkOfACollector(page);
  }
  await card(page, 'Nodes').getByRole('row', { name: /^quick yes / }).waitFor();
  await card(page, 'Targets').getByRole('row', { name: /^slow www ok / }).waitFor();
  await assertAccessible(page);

  await open(page, 'live');
  await page.getByText('0 of 4 busy').waitFor();
  await page.getByText('Workers of www, per node').waitFor();
  await page.getByLabel('Node', { exact: true }).selectOption('slow');
  await page.getByText('0 of 2 busy').waitFor();
  await page.getByText('Workers of www', { exact: true }).waitFor();

  await page.getByRole('link', { name: 'Requests', exact: true }).click();
  await page.getByRole('cell', { name: 'slow', exact: true }).first().waitFor();
  assert.equal(parameters(page).node, 'slow');
  assert.equal(await page.getByRole('cell', { name: 'quick', exact: true }).count(), 0);
  await page.getByRole('link', { name: /\/orders\// }).first().click();
  await page.locator('.facts div', { hasText: 'Nodeslow' }).waitFor();
}

/** @param {Walk} walk its argument is the URL of an order on the node "slow" */
export async function fleetTrace({ page, argument }) {
  await open(page, `endpoint?service=www&endpoint=${encodeURIComponent(ORDERS)}`);
  await page.getByRole('button', { name: 'Trace the next request' }).click();
  await page.getByText(/has been served on (quick or slow|slow or quick)/).waitFor();

  await page.request.get(argument);

  await card(page, 'Functions').getByRole('row', { name: /^usleep / }).waitFor();
  await page.locator('.facts div', { hasText: 'Nodeslow' }).waitFor();
  await settled(page);
}

/** @param {Walk} walk its argument is a node that is down */
export async function nodeDown({ page, argument }) {
  for (const path of ['', 'live']) {
    await open(page, path);
    await page.locator('.notice', { hasText: `No answer from ${argument}.` }).waitFor();
  }
  await page.getByRole('link', { name: 'See why' }).click();
  await card(page, 'Nodes').getByRole('row', { name: new RegExp(`^${argument} no .*connect`) }).waitFor();
}

/** @param {Walk} walk its argument is a node that has no address */
export async function nodeOnlyShips({ page, argument }) {
  const notice = page.locator('.notice', { hasText: `No answer from ${argument}.` });
  await open(page, '');
  await page.waitForLoadState('networkidle');
  assert.equal(await notice.count(), 0);
  await open(page, 'live');
  await notice.waitFor();
}

/** @param {Walk} walk */
export async function clickhouseAway({ page, problems }) {
  for (const path of ['', 'live', 'status']) {
    await open(page, path);
    await page.getByText('cannot reach ClickHouse').waitFor();
    await assertNoTalkOfACollector(page);
  }
  await page.close();
  problems.splice(0, Infinity, ...problems.filter((problem) => !problem.includes('status of 503')));
}

/** @param {Walk} walk on a server that is not a fleet's */
export async function noNodes({ page }) {
  await open(page, 'requests');
  await page.getByLabel('Service').getByRole('option', { name: 'www' }).waitFor({ state: 'attached' });
  assert(await page.getByLabel('Node', { exact: true }).isHidden());
  assert.equal(await page.getByRole('columnheader', { name: 'Node' }).count(), 0);
}
