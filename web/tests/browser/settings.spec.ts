import { readFileSync } from 'node:fs';
import { expect, type Page } from '@playwright/test';
import { button, fact, region, rows, test } from '../support/fixtures';
import { Tenant } from '../support/tenant';

/** Opens a form, fills it in and sends it. */
async function send(page: Page, label: string, fields: Record<string, string> = {}, opener = button(page, label)) {
  await opener.click();
  const dialog = page.getByRole('dialog');
  for (const [name, value] of Object.entries(fields)) await dialog.getByRole('textbox', { name }).fill(value);
  await button(dialog, label).click();
}

async function takeShownOnce(page: Page): Promise<string> {
  const text = await page.getByRole('dialog').locator('pre').innerText();
  await button(page, 'Done').click();
  return text;
}

test('an admin manages members, keys and secrets, and exports the record of it', async ({ page, shop }) => {
  await shop.open(page, '/settings');
  const email = `${shop.name}@example.com`;
  await send(page, 'Invite', { Email: email });
  expect(await takeShownOnce(page)).toContain('/welcome#token=');
  const invited = rows(page, 'Members').filter({ hasText: email });
  await expect(invited).toContainText('Invited');
  await send(page, 'Remove', {}, button(invited, 'Remove'));
  await expect(invited).toHaveCount(0);

  await page.getByRole('tab', { name: 'API keys' }).click();
  await button(page, 'Create a key').click();
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('textbox', { name: 'Application' }).fill('storefront');
  await dialog.getByLabel('Expires').selectOption('30');
  await dialog.getByRole('combobox', { name: 'Agents' }).click();
  await page.getByRole('option', { name: 'echo' }).click();
  await dialog.getByRole('textbox', { name: 'Application' }).press('Enter');
  const headers = { Authorization: `Bearer ${await takeShownOnce(page)}` };
  const status = async () =>
    (await page.request.post('/graphql', { headers, data: { query: '{ me { name } }' } })).status();
  await expect(rows(page, 'storefront')).toContainText(/Active.*echo/);
  expect(await status()).toBe(200);
  await send(page, 'Disable', {}, button(region(page, 'storefront'), 'Disable'));
  expect(await status()).toBe(401);
  await send(page, 'Enable');
  expect(await status()).toBe(200);
  await button(page, 'Channels: prod').click();
  await dialog.getByLabel('test', { exact: true }).check();
  await button(dialog, 'Save').click();
  await expect(button(page, 'Channels: prod, test')).toBeVisible();
  await send(page, 'Revoke', {}, button(rows(page, 'storefront'), 'Revoke'));
  await expect(rows(page, 'storefront')).toContainText('Revoked');
  expect(await status()).toBe(401);

  await page.getByRole('tab', { name: 'Secrets' }).click();
  await send(page, 'Set a secret', { Name: 'TOKEN', Value: 'first value', 'Sent only to': 'https://example.com/v1' });
  await send(page, 'Rotate', { Value: 'second value' });
  await expect(rows(page, 'Secrets')).toContainText('TOKENhttps://example.com2');

  await page.getByRole('link', { name: 'Audit' }).click();
  await page.getByRole('textbox', { name: 'Action' }).fill('secret');
  await expect(rows(page, 'Audit log')).toHaveCount(2);
  const saved = page.waitForEvent('download');
  await button(page, 'Export CSV').click();
  const file = readFileSync(await (await saved).path(), 'utf8');
  expect(file).toMatch(/^\uFEFF"time".*\r\n(.*"secret\.set","Secret\/TOKEN".*\r\n){2}$/);
});

test('an operator rotates the master key, and makes and joins a tenant', async ({ page, plinth }) => {
  await plinth.restart({ withNewMasterKey: true });
  await Tenant.openAsOperator(plinth, page, '/settings/installation');
  const before = await fact(page, 'Fingerprint').innerText();
  await send(page, 'Rotate');
  await expect(fact(page, 'Fingerprint')).not.toHaveText(before);

  await send(page, 'Create a tenant', { Name: 'research' });
  expect(await takeShownOnce(page)).toContain('plk_');
  await send(page, 'Disable', {}, button(rows(page, 'Tenants').filter({ hasText: 'research' }), 'Disable'));
  await expect(rows(page, 'Tenants').filter({ hasText: 'research' })).toContainText('Disabled');
  await send(page, 'Enable');
  await send(page, 'Join', {}, button(rows(page, 'Tenants').filter({ hasText: 'research' }), 'Join'));
  await expect(button(page, 'Account')).toContainText('research');
  await send(page, 'Add a group', { Group: 'scientists' });
  await expect(rows(page, 'Single sign-on')).toContainText('scientistsViewer');
});

test('a viewer sees members and can change nothing', async ({ page, tenant }) => {
  await tenant.open(page, '/settings', 'VIEWER');
  await expect(rows(page, 'Members')).toHaveCount(1);
  await expect(page.getByRole('tab')).toHaveText(['Members', 'Tenant']);
  await expect(page.getByRole('main').getByRole('button')).toHaveCount(0);
});
