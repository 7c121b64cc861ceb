import { expect } from '@playwright/test';
import { button, region, rows, test } from '../support/fixtures';

test('a tool is found and tried, and one that writes asks first', async ({ page, shop, orders }) => {
  await shop.open(page, '/tools');
  await expect(rows(page, 'orders')).toHaveText([/orders.refund.*Needs approval/, /orders.search.*Read-only/]);
  await page.getByRole('searchbox').fill('finds an');
  await expect(page.getByRole('row')).toHaveCount(2);
  await page.getByRole('link', { name: 'orders.search' }).click();

  await page.getByLabel('Act as user').fill('grace');
  await button(page, 'Call the tool').click();
  await expect(page.getByRole('alert')).toContainText('INVALID_ARGUMENTS');
  await page.getByRole('textbox', { name: /^id/ }).fill('007');
  await page.getByLabel('limit').fill('3');
  await button(page, 'Call the tool').click();
  await expect(region(page, 'Result')).toContainText('"id": "007"');
  await expect(region(page, 'Result')).toContainText('"customer": "grace"');
  await expect(rows(page, 'Call log')).toHaveText([/Succeeded.*Tried by hand/, /INVALID_ARGUMENTS/]);

  await page.goto('/tools/orders/refund');
  await page.getByRole('textbox', { name: /^id/ }).fill('A1');
  await button(page, 'Call the tool').click();
  expect(orders.refunds).toEqual([]);
  await button(page.getByRole('dialog'), 'Call the tool').click();
  await expect(region(page, 'Result')).toContainText('"refunded": "A1"');
});

test('a changed description and an open breaker are shown', async ({ page, shop, orders }) => {
  await shop.open(page, '/tools');
  orders.searchDescription = 'Finds an order by its number.';
  await button(page, 'Check for changes').click();
  await expect(rows(page, 'orders').last()).toContainText('by its number');
  await page.getByRole('tab', { name: 'Changes' }).click();
  await expect(page.getByRole('article', { name: 'orders.search' })).toContainText(
    /BeforeFinds an order\..*AfterFinds an order by its number\./,
  );

  orders.refusal = 503;
  for (let failures = 0; failures < 5; failures++) await shop.run('refunds', 'A1');
  await page.getByRole('tab', { name: 'Catalogue' }).click();
  await expect(rows(page, 'orders').last()).toContainText('Breaker open');
});

test('the call log filters, and leads to the span', async ({ page, shop, orders }) => {
  await shop.run('refunds', 'A1', { user: 'grace' });
  orders.refusal = 401;
  await shop.run('support', 'Where is A1?');
  await shop.open(page, '/tools/calls');
  const calls = rows(page, 'Call log');
  await expect(calls).toHaveCount(3);

  for (const [label, choice, expected] of [
    ['Tool', 'orders.refund', 1],
    ['Agent', 'refunds', 2],
    ['Application', 'console', 0],
    ['Duration', '> 10 s', 0],
  ] as const) {
    await page.getByRole('combobox', { name: label }).selectOption(choice);
    await expect(expected ? calls : page.getByText('No call matches these filters')).toHaveCount(expected || 1);
    await button(page, 'Clear filters').click();
    await expect(calls).toHaveCount(3);
  }

  await page.getByLabel('User').fill('ada');
  await expect(calls).toHaveText([/TOOL_AUTH/]);
  await page.getByLabel('Outcome').selectOption('Succeeded');
  await expect(page.getByText('No call matches these filters')).toBeVisible();
  await page.getByLabel('Outcome').selectOption('Any failure');
  await page.getByRole('link', { name: 'Open trace' }).click();
  await expect(region(page, 'Selected span')).toContainText(/orders.search.*TOOL_AUTH/);
});

test('one tenant asks for the tools of another, which grants and revokes them', async ({ page, shop, tenant }) => {
  await tenant.open(page, '/tools/grants');
  await page.getByLabel('Owning tenant').fill(shop.name);
  await page.getByLabel('Namespace').fill('orders');
  await button(page, 'Send request').click();
  await expect(rows(page, 'Your requests')).toHaveText([/orders.*Pending/]);

  await shop.open(page, '/tools/grants');
  await button(page, 'Grant').click();
  await expect(page.getByRole('dialog')).toContainText(tenant.name);
  await button(page.getByRole('dialog'), 'Grant').click();
  await expect(rows(page, 'Requests for your tools')).toHaveText([/Granted/]);

  await tenant.open(page, '/tools');
  await expect(region(page, 'orders')).toContainText(`Shared by ${shop.name}`);

  await shop.open(page, '/tools/grants');
  await button(page, 'Revoke').click();
  await button(page.getByRole('dialog'), 'Revoke').click();
  await expect(rows(page, 'Requests for your tools')).toHaveText([/Revoked/]);
});
