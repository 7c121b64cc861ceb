import { expect } from '@playwright/test';
import { button, lookUp, region, rows, test } from '../support/fixtures';

test('an expired credential that the model hid is one click from the overview', async ({
  page,
  shop,
  tenant,
  orders,
  model,
}) => {
  orders.refusal = 401;
  model.script = (question) => (question.toolResult ? ['Please try later.'] : lookUp(question));
  await shop.run('support', 'Where is A1?');
  await shop.open(page, '/');
  await expect(page.getByRole('link', { name: /^Failed 0/ })).toBeVisible();

  await region(page, 'Needs attention')
    .getByRole('link', { name: /orders.search failed once TOOL_AUTH/ })
    .click();
  await expect(page.getByRole('status', { name: 'Run status' })).toHaveText('Succeeded');
  await expect(region(page, 'Selected span').getByRole('alert')).toContainText('TOOL_AUTH');

  expect(await tenant.ask('{ callFailures(from: "2020-01-01T00:00:00Z") { name } }', {})).toEqual({ callFailures: [] });
});

test("the overview's numbers lead to their runs", async ({ page, shop, orders, model }) => {
  model.script = ({ model: name }) =>
    name === 'main-1' ? { status: 503 } : [{ call: 'refund', arguments: '{"id": "A1"}' }];
  await shop.run('support', 'Refund A1');
  await shop.run('echo', 'hello');
  orders.refusal = 401;
  await shop.run('refunds', 'A1');
  await shop.open(page, '/');
  await expect(region(page, 'Needs attention')).toContainText('Switched from main to backup');
  await expect(region(page, 'Needs attention')).toContainText('A run of refunds failed');
  await expect(region(page, 'For you, and under way')).toContainText('1 request waits for a person');
  await expect(page.getByRole('link', { name: /^Runs 3/ })).toBeVisible();

  await page.getByRole('link', { name: /^Failed 1 33% of runs/ }).click();
  await expect(rows(page, 'Runs')).toHaveText([/refunds/]);
  await page.goBack();
  await region(page, 'Runs, with failures in red').getByRole('link').last().click();
  await expect(page).toHaveURL(/from=.*to=/);
  await expect(rows(page, 'Runs').first()).toContainText('refunds');
});

test('an empty tenant is guided to its first run, with no command line', async ({ page, tenant, model }) => {
  model.script = () => ['Hello there.'];
  await tenant.open(page, '/');
  const dialog = page.getByRole('dialog');
  await button(page, 'Connect a model').click();
  await dialog.getByLabel('Provider').selectOption('other');
  await dialog.getByLabel('Address').fill(model.url);
  await dialog.getByLabel('API key').fill('not a real key');
  await dialog.getByLabel('Model ID').fill('small-1');
  await button(dialog, 'Connect').click();
  await page.getByRole('link', { name: 'New agent' }).click();
  await button(page, 'Review changes').click();
  await button(page, 'Save as dev v1').click();

  await page.getByRole('link', { name: 'Start the first run' }).click();
  await button(page, 'Hello').click();
  await expect(page.getByRole('textbox', { name: 'Message' })).toBeFocused();
  await page.keyboard.press('Enter');
  await expect(page.getByText('Hello there.')).toBeVisible();
  await page.getByRole('link', { name: 'Overview' }).click();
  await expect(rows(page, 'Agents')).toHaveText([/assistant/]);

  // A second model of the same vendor replaces neither the first nor its provider.
  await page.getByRole('link', { name: 'Models' }).click();
  await button(page, 'Connect a model').click();
  await dialog.getByLabel('Provider').selectOption({ label: 'vendor (connected)' });
  await dialog.getByLabel('Model ID').fill('large-1');
  await dialog.getByLabel('Name', { exact: true }).fill('chat');
  await button(dialog, 'Connect').click();
  await expect(dialog.getByRole('alert')).toContainText('chat exists already');
  await dialog.getByLabel('Name', { exact: true }).fill('large');
  await button(dialog, 'Connect').click();
  await expect(rows(page, 'Providers')).toHaveText([/vendor.*chat, large/]);
});
