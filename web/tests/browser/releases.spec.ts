import { readFile } from 'node:fs/promises';
import { expect, type Page } from '@playwright/test';
import { deskDefinitions, obey } from '../support/desk';
import { button, fact, region, rows, span, test } from '../support/fixtures';

const link = (page: Page, name: string) => page.getByRole('link', { name, exact: true });
const status = (page: Page) => page.getByRole('status', { name: 'Review status' });
const editor = (page: Page) => page.getByRole('textbox', { name: 'Definition' });

async function confirm(page: Page, name: string) {
  await button(page.getByRole('dialog'), name).click();
  await expect(page.getByRole('dialog')).toHaveCount(0);
}

async function instruct(page: Page, answer: string) {
  await editor(page).getByText('instructions', { exact: true }).click();
  await page.keyboard.press('Home');
  await page.keyboard.press('Shift+End');
  await page.keyboard.insertText(`instructions: Say "${answer}"`);
  await button(page, 'Review changes').click();
}

async function submit(page: Page) {
  await button(page, 'Submit for review').click();
  await page.getByLabel('What changed, and why').fill('The carrier is slower now.');
  await confirm(page, 'Submit and run the cases');
}

async function askProduction(page: Page, answer: string) {
  await page.goto('/playground?agent=desk&version=prod');
  await page.getByRole('textbox', { name: 'Message' }).fill('My order is late');
  await page.keyboard.press('Enter');
  await expect(page.getByText(answer)).toBeVisible();
}

test.beforeEach(async ({ shop, model }) => {
  model.script = obey;
  await shop.ship(deskDefinitions);
});

test('two people take a skill to production and back', async ({ page: author, otherPage: reviewer, shop }) => {
  await shop.open(reviewer, '/reviews', 'REVIEWER');
  await shop.open(author, '/skills', 'ADMIN');
  await expect(rows(author, 'Skills')).toHaveText([/late-order.*v1v1v1Released/]);
  await link(author, 'late-order').click();

  await test.step('a failing case stops an edit', async () => {
    await link(author, 'Edit').click();
    await instruct(author, 'It comes tomorrow.');
    await confirm(author, 'Save as dev v2');
    await submit(author);
    await expect(status(author)).toHaveText('Gate failed');
    await expect(region(author, 'Gate')).toContainText('output.contains("Sorry")');
    await expect(button(author, 'Approve')).toHaveCount(0);

    await rows(author, 'Cases').filter({ hasText: 'Regressed' }).getByRole('link', { name: 'Failed' }).click();
    await expect(region(author, 'Reply')).toContainText('It comes tomorrow.');
    await author.goBack();
  });

  await test.step('its author mends it, and may not approve it', async () => {
    await link(author, 'Edit late-order').click();
    await instruct(author, 'Sorry, it comes tomorrow.');
    await confirm(author, 'Save as dev v3');
    await submit(author);
    await expect(status(author)).toHaveText('Needs approval');
    await expect(button(author, 'Approve')).toBeDisabled();
    await expect(region(author, 'Decision')).toContainText(/author|submitted/);
  });

  await test.step('the other reads the diff, comments and approves', async () => {
    await link(reviewer, 'late-order v3').click();
    const diff = reviewer.getByRole('group', { name: 'Instructions' });
    await expect(diff.locator('del, ins')).toHaveText(['today', 'tomorrow']);
    await expect(fact(reviewer, 'Affected agents')).toHaveText('desk');
    await reviewer.getByLabel('Add a comment').fill('Fine by me.');
    await button(reviewer, 'Send').click();
    await button(reviewer, 'Approve').click();
    await confirm(reviewer, 'Approve');
    await expect(region(author, 'Activity')).toContainText('Fine by me.');
    await askProduction(reviewer, 'Sorry, it comes today.');
  });

  await test.step('promoting changes production, and rolling back restores it', async () => {
    await button(author, 'Promote').click();
    await confirm(author, 'Change production now');
    await expect(status(author)).toHaveText('Promoted');
    await askProduction(reviewer, 'Sorry, it comes tomorrow.');

    await link(author, 'v1 → v3').click();
    await button(region(author, 'prod'), 'Roll back').click();
    await expect(author.getByRole('dialog')).toContainText(/Skill\/late-orderv3 → v1.*desk/);
    await confirm(author, 'Roll back production');
    await expect(region(author, 'prod')).toContainText('v1');
    await expect(region(author, 'Versions').getByRole('button').first()).toContainText(
      /Rolled back.*The carrier is slower now/,
    );
    await askProduction(reviewer, 'Sorry, it comes today.');
  });
});

test('a real run names its skill, is backtested, and becomes a case', async ({ page, shop }) => {
  const run = await shop.run('desk', 'It is late', { agent: 'desk' });
  await shop.apply(deskDefinitions.replace('today', 'tomorrow'));
  await shop.open(page, `/runs/${run}`);
  await span(page, 'skills').click();
  await link(page, 'late-order v1').click();
  await expect(region(page, 'Instructions')).toContainText('today');

  await page.getByRole('tab', { name: 'Tests' }).click();
  await button(page, 'Backtest').click();
  await confirm(page, 'Start the backtest');
  await expect(rows(page, 'Cases').locator('del, ins')).toHaveText(['today', 'tomorrow']);

  await rows(page, 'Cases').getByRole('link').first().click();
  await expect(page).toHaveURL(`/runs/${run}`);
  await button(page, 'Turn into a case').click();
  await page.getByLabel('Name').fill('from life');
  await confirm(page, 'Save to dev');
  await expect(page.getByRole('group', { name: 'Cases' })).toContainText('from life');

  await page.getByRole('tab', { name: 'Tests' }).click();
  await button(page, 'Run the cases').click();
  await expect(rows(page, 'Cases').filter({ hasText: 'New case' })).toContainText('from life');

  const download = page.waitForEvent('download');
  await button(page, 'JUnit report').click();
  const report = await readFile(await (await download).path(), 'utf8');
  const names = await page.evaluate((xml) => {
    const cases = new DOMParser().parseFromString(xml, 'application/xml').querySelectorAll('testsuite > testcase');
    return [...cases].map((element) => element.getAttribute('name'));
  }, report);
  expect(names).toContain('from life');
  expect(names).toHaveLength(await rows(page, 'Cases').count());
});

test("a schedule raises an alert when production's answers change", async ({ page, shop, model }) => {
  model.script = () => ['Whatever.'];
  await shop.open(page, '/tests?tab=schedules');
  await button(page, 'New schedule').click();
  await page.getByLabel('Every').fill('soon');
  await button(page, 'Save and run now').click();
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('at least 1m');
  await page.getByLabel('Every').fill('12h');
  await confirm(page, 'Save and run now');
  await expect(rows(page, 'Schedules')).toHaveText([/All of production12h.*Failed/]);

  await page.getByRole('tab', { name: 'Alerts' }).click();
  await expect(rows(page, 'Alerts')).toHaveText([/Skill\/late-orderRegression/]);
  await button(page, 'Dismiss').click();
  await expect(rows(page, 'Alerts')).toContainText('@example.com');
});
