import { expect, test } from '@playwright/test';
import { startPlinth } from '../tests/support/plinth';

test.use({ viewport: { width: 1440, height: 860 } });

test('write pictures of the demo to docs/images', async ({ page }) => {
  async function picture(name: string) {
    await expect(page.locator('.mantine-Skeleton-root, [aria-busy=true]')).toHaveCount(0);
    await page.mouse.move(0, 0);
    await page.screenshot({ path: `../docs/images/${name}.png`, animations: 'disabled' });
  }
  const go = (name: string) => page.getByRole('navigation').getByRole('link', { name }).click();

  const demo = await startPlinth('demo');
  try {
    await page.goto(demo.link);
    await page
      .getByRole('treeitem')
      .filter({ has: page.getByRole('img', { name: 'Scripted' }) })
      .last()
      .click();
    await expect(page.getByRole('region', { name: 'Messages sent' })).toBeVisible();
    await picture('trace');

    await go('Reviews');
    await page.getByRole('link', { name: /^late-order/ }).click();
    await expect(page.getByRole('status', { name: 'Review status' })).toHaveText('Needs approval');
    await expect(page.getByRole('table', { name: 'Cases' })).toBeVisible();
    await picture('review');

    await go('Playground');
    await page.getByRole('combobox', { name: 'Agent' }).selectOption('support');
    await page.getByRole('textbox', { name: 'Message' }).fill('Please refund order A1002');
    await page.keyboard.press('Enter');
    await expect(page.getByRole('button', { name: 'Approve' })).toBeVisible();
    await page.emulateMedia({ colorScheme: 'dark' });
    await go('Overview');
    await expect(page.getByRole('table', { name: 'Agents' })).toBeVisible();
    await picture('overview');
  } finally {
    await demo.stop();
  }
});
