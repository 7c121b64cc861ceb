import { expect } from '@playwright/test';
import { button, region, rows, test } from '../support/fixtures';
import { Tenant } from '../support/tenant';

test('usage is split by agent or model, and runs are found by their tool', async ({ page, shop }) => {
  await shop.run('support', 'Where is A1?');
  await shop.run('echo', 'Hello');
  await shop.open(page, '/usage');
  await expect(rows(page, 'Usage')).toHaveText([/^support1/, /^echo1/]);
  await expect(page.getByRole('img', { name: 'Cost' }).locator('.recharts-bar-rectangle path')).toHaveCount(1);
  await page.getByLabel('Split by').selectOption('model');
  await expect(rows(page, 'Usage')).toHaveText([/^main2/]);
  await page.getByLabel('Period').selectOption('days');
  await page.getByLabel('Last day').fill('2020-01-31');
  await expect(page.getByText('Nothing was used in this period')).toBeVisible();

  await page.goto('/runs');
  await page.getByRole('search').getByLabel('Tool').fill('orders.search');
  await expect(rows(page, 'Runs')).toHaveText([/support/]);
  await page.getByLabel('Period').selectOption('days');
  await page.getByLabel('First day').fill('2999-01-01');
  await expect(page.getByText('No run matches these filters')).toBeVisible();
});

test('an admin sets a budget, which stops runs until it is raised', async ({ page, shop }) => {
  await shop.open(page, '/limits');
  const dialog = page.getByRole('dialog');
  await button(page, 'Add a limit').click();
  await dialog.getByLabel('Limit on').selectOption('TOKENS');
  await dialog.getByLabel('Amount').fill('50');
  await button(dialog, 'Save').click();
  await expect(rows(page, 'Limits')).toHaveText([/TokensAllAllEach month0 \/ 50/]);
  await shop.run('support', 'Hello');

  await button(page, 'Change the limit').click();
  await dialog.getByLabel('Amount').fill('100000');
  await shop.run('echo', 'Hello');
  await button(dialog, 'Save').click();
  await expect(rows(page, 'Limits')).toHaveText([/0 \/ 100,000/]);
  await shop.run('support', 'Hello');
  await button(page, 'Remove').click();
  await button(dialog, 'Remove').click();
  await expect(page.getByText('No limit is set')).toBeVisible();

  await button(page, 'Change the retention').click();
  await dialog.getByLabel('Days to keep runs').fill('30');
  await expect(dialog).toContainText('removed for good');
  await button(dialog, 'Save').click();
  await expect(region(page, 'Retention')).toContainText('30 days after they end');
  await button(page, 'Apply it now').click();
  await button(dialog, 'Apply it now').click();
  await expect(region(page, 'Retention').getByRole('status')).toHaveText('0 runs were removed.');

  await page.goto('/runs?error=BUDGET_EXCEEDED');
  await expect(rows(page, 'Runs')).toHaveText([/support/]);
});

test('an operator shares a model with a tenant, and forbids its own', async ({ page, plinth, tenant, model }) => {
  const operator = Tenant.ofOperator(plinth);
  await operator.apply(`{kind: Provider, name: lender, baseURL: "${model.url}"}
---
{kind: Model, name: lent, provider: lender, id: lent-1, limits: {rpm: 200}}`);
  await Tenant.openAsOperator(plinth, page, '/limits');
  await page.getByRole('search').getByLabel('Tenant').selectOption(tenant.name);
  await button(page, 'Share a model').click();
  await page.getByRole('dialog').getByLabel('Model').selectOption('lent');
  await page.getByRole('dialog').getByLabel('Share of its limits').fill('25');
  await button(page, 'Save').click();
  await expect(rows(page, 'Shared models')).toHaveText([/lent.*25%50∞∞/]);
  await page.getByRole('switch').click();
  await expect(page.getByRole('switch')).not.toBeChecked();

  await tenant.open(page, '/limits');
  await expect(rows(page, 'Shared models')).toHaveText([/lent.*25%50∞∞$/]);
  await expect(page.getByRole('switch')).toBeDisabled();
});
