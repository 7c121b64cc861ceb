import { expect } from '@playwright/test';
import { button, test } from '../support/fixtures';
import { startIdentityProvider } from '../support/identity';
import { startPlinth } from '../support/plinth';
import { Tenant } from '../support/tenant';

test('a new member sets a password, signs out, and signs in to the page they asked for', async ({ page, tenant }) => {
  const { email, link } = await tenant.invite();
  await page.goto(link);
  await page.getByLabel('New password').fill('a long enough password');
  await page.getByLabel('Repeat it').fill('a typo');
  await button(page, 'Save and sign in').click();
  await expect(page.getByText('The two passwords differ.')).toBeVisible();
  await page.getByLabel('Repeat it').fill('a long enough password');
  await button(page, 'Save and sign in').click();

  await expect(page.getByRole('heading', { name: 'Welcome to Plinth' })).toBeVisible();

  await button(page, 'Account').click();
  await page.getByRole('menuitem', { name: 'Sign out' }).click();
  await expect(page.getByRole('heading', { name: 'Sign in' })).toBeVisible();

  await page.goto('/models');
  await page.getByLabel('Email').fill(email);
  await page.getByLabel('Password').fill('not the password');
  await button(page, 'Sign in').click();
  await expect(page.getByRole('alert')).toContainText('password');
  await page.getByLabel('Password').fill('a long enough password');
  await button(page, 'Sign in').click();
  await expect(page.getByText('No models yet')).toBeVisible();
});

test('single sign-on refuses a stranger, and takes a group’s member to the page they asked for', async ({ page }) => {
  const provider = await startIdentityProvider();
  const plinth = await startPlinth('serve', `--oidc-issuer=${provider.url}`, '--oidc-client-id=plinth');
  try {
    const signOn = page.getByRole('link', { name: 'Continue with single sign-on' });
    await page.goto(plinth.url);
    await signOn.click();
    await expect(page.getByRole('alert')).toContainText('None of your groups has a role here');

    await Tenant.ofOperator(plinth).ask('mutation { setGroupRole(group: "staff", role: VIEWER) { name } }', {});
    provider.person.groups = ['staff'];
    await page.goto(`${plinth.url}/runs?status=FAILED`);
    await signOn.click();
    await expect(button(page, 'Account')).toContainText(/grace@example.com.*Viewer/);
    await expect(page).toHaveURL(`${plinth.url}/runs?status=FAILED`);
    await page.goto('about:blank');
  } finally {
    await plinth.stop();
    provider.close();
  }
});

test('a one-time link opens its page once', async ({ page, tenant }) => {
  const link = await tenant.signInLink('/inbox');
  await page.goto(link);
  await expect(page.getByText('Nothing waits for anyone')).toBeVisible();
  await expect(page).toHaveURL('/inbox');

  await page.goto(link);
  await expect(page.getByRole('heading', { name: 'This link did not work' })).toBeVisible();
});

test('a viewer is offered no control', async ({ page, shop, model }) => {
  model.script = () => [{ call: 'refund', arguments: '{"id": "A1"}' }];
  await shop.open(page, `/runs/${await shop.run('support', 'Refund A1')}`, 'VIEWER');
  await expect(page.getByText('Only these roles may decide: Admin, Reviewer')).toBeVisible();
  await expect(page.getByRole('button', { name: /Approve|Cancel run|Good answer/ })).toHaveCount(0);
  await expect(page.getByRole('link', { name: 'Playground' })).toHaveCount(0);

  await page.goto('/tools/orders/search');
  await expect(page.getByText('Finds an order.')).toBeVisible();
  await expect(button(page, 'Call the tool')).toHaveCount(0);
});

test("another tenant's run is not found", async ({ page, shop, tenant }) => {
  await tenant.open(page, `/runs/${await shop.run('echo', 'private')}`);
  await expect(page.getByText('Not found', { exact: true })).toBeVisible();
});
