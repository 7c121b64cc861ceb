import { expect, type Page } from '@playwright/test';
import { expectAccessible, type Look, wear } from '../support/axe';
import { button, test } from '../support/fixtures';
import { Tenant } from '../support/tenant';
import { goWithin, prepareTour, scriptBytes, settled, visit } from '../support/tour';

/** Checks what is shown in the look that the page wears, and then in the other, which it keeps. */
function checker(page: Page) {
  let look: Look = 'light';
  const seenDialogs = new Set<string>();

  async function check(within: string, name: string) {
    await expectAccessible(page, look, within, name);
    await wear(page, (look = look === 'light' ? 'dark' : 'light'));
    await expectAccessible(page, look, within, name);
  }

  /** Opens each dialog that no earlier page had. */
  async function checkDialogs(path: string) {
    const openers = page.locator('main button[aria-haspopup=dialog]:enabled');
    for (const label of await openers.allTextContents()) {
      if (seenDialogs.has(label)) continue;
      seenDialogs.add(label);
      await openers.getByText(label, { exact: true }).first().dispatchEvent('click');
      await settled(page, '[role=dialog]');
      await check('[role=dialog]', `${path}, ${label}`);
      await page.locator('[role=dialog] .mantine-Modal-close').dispatchEvent('click');
      await page.waitForFunction(() => !document.querySelector('[role=dialog]'));
    }
  }
  return { check, checkDialogs, seenDialogs };
}

test('every page and its dialogs are accessible: light on a wide screen, and dark on a phone', async ({
  page,
  plinth,
  shop,
  model,
  orders,
}) => {
  test.setTimeout(480_000);
  const { check, checkDialogs, seenDialogs } = checker(page);
  const paths = await prepareTour({ shop, model, orders });

  await visit(page, '/');
  await wear(page, 'light');
  await check('html', 'signing in');
  await visit(page, (await shop.invite()).link);
  await check('html', 'setting a password');

  await shop.open(page, '/');
  await settled(page);
  // The frame around the pages is the same for all.
  await check('html', '/');
  await page.keyboard.press('Control+k');
  await settled(page, '[role=dialog]');
  await check('[role=dialog]', 'the palette');
  await page.keyboard.press('Escape');

  for (const path of paths) {
    await goWithin(page, path);
    await expect.soft(page.getByText(/could not be (loaded|shown)|^Not found$/), path).toHaveCount(0);
    await check('main', path);
    await checkDialogs(path);
  }

  await Tenant.openAsOperator(plinth, page, '/settings/installation');
  await settled(page);
  await check('main', 'the installation');
  await checkDialogs('the installation');
  expect([...seenDialogs]).toEqual(
    expect.arrayContaining(['Replay', 'Review changes', 'Promote with a canary', 'Create a tenant']),
  );
});

test('the language and the theme can be chosen, also on a phone', async ({ page, shop }) => {
  await page.setViewportSize({ width: 390, height: 844 });
  await shop.open(page, '/runs');
  await button(page, 'Menu').click();
  await button(page, 'Theme').click();
  await page.getByRole('menuitem', { name: 'Dark' }).click();
  await button(page, 'Language').click();
  await page.getByRole('menuitem', { name: '简体中文' }).click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('运行');
  await expect(page.locator('html')).toHaveAttribute('data-mantine-color-scheme', 'dark');

  await button(page, '菜单').click();
  await page.getByRole('link', { name: '待办' }).click();
  await expect(page.getByText('没有待处理的事项')).toBeVisible();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
});

test('the pages that people open first each load under 300 KB of compressed JavaScript', async ({ page, shop }) => {
  const run = await shop.run('support', 'Where is A1?');
  await shop.open(page, '/inbox');
  for (const path of ['/', '/runs', `/runs/${run}`, '/agents/refunds']) {
    await visit(page, path);
    const bytes = await scriptBytes(page);
    expect(bytes, path).toBeGreaterThan(50_000);
    expect(bytes, path).toBeLessThan(300_000);
  }
});
