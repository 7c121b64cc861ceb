import { expect, type Page } from '@playwright/test';
import { button, region, test } from '../support/fixtures';

/** Gives a switch that cuts the page's WebSockets, and refuses new ones. */
async function controlConnection(page: Page) {
  let online = true;
  const cuts: (() => Promise<void>)[] = [];
  await page.routeWebSocket('**/graphql', async (socket) => {
    if (!online) return socket.close();
    socket.connectToServer();
    cuts.push(() => socket.close());
  });
  return async (next: boolean) => {
    online = next;
    if (!online) for (const cut of cuts.splice(0)) await cut();
  };
}

test('the tail filters, pauses, and fills in what a lost connection hid', async ({ page, shop }) => {
  const setOnline = await controlConnection(page);
  await shop.run('echo', 'before');
  await shop.open(page, '/live?kind=RUN');
  const shown = region(page, 'Spans').getByRole('link');
  const connection = page.getByRole('status', { name: 'Connection' });
  await expect(shown).toHaveText([/echo/]);

  await button(page, 'Pause').click();
  await shop.run('support', 'Where is A1?');
  await expect(page.getByText(/^[1-9]\d* spans? a second/)).toBeVisible();
  await expect(shown).toHaveCount(1);
  await button(page, 'Resume').click();
  await expect(shown).toHaveText([/support/, /echo/]);

  await setOnline(false);
  await expect(connection).toHaveText('Reconnecting…');
  await shop.run('refunds', 'A1');
  await setOnline(true);
  await expect(shown).toHaveText([/refunds/, /support/, /echo/]);
  await expect(connection).toHaveText('Following');

  await page.getByLabel('Kind').selectOption('TOOL');
  await page.getByLabel('Agent').first().selectOption('support');
  await expect(page).toHaveURL('/live?kind=TOOL&agent=support');
  await expect(shown).toHaveText([/orders.search/]);
  await shown.click();
  await expect(region(page, 'Selected span')).toContainText('Arguments sent');
});

test('a rare failure is not lost among the many runs and spans that a lost connection hid', async ({
  page,
  tenant,
}) => {
  const setOnline = await controlConnection(page);
  await tenant.apply(`
    kind: Agent
    name: loop
    graph:
      nodes:
        each: {forEach: "\${{ input.items }}", steps: [{set: 1}]}
        last: {needs: [each], if: size(input.items) > 1, steps: [{id: rare, fail: {message: Broken}}]}`);
  await tenant.open(page, '/live?name=rare');
  await expect(page.getByText('Waiting for spans')).toBeVisible();

  await setOnline(false);
  await expect(page.getByRole('status', { name: 'Connection' })).toHaveText('Reconnecting…');
  await tenant.run('loop', '', { input: { items: Array(100).fill(1) } });
  await Promise.all(Array.from({ length: 120 }, () => tenant.run('loop', '', { input: { items: [1] } })));
  await setOnline(true);
  await expect(region(page, 'Spans').getByRole('link')).toHaveText([/rare.*Broken/]);
});

test('the command palette opens definitions and runs from the keyboard', async ({ page, shop }) => {
  const run = await shop.run('echo', 'hello');
  await shop.open(page, '/inbox');
  await expect(page.getByRole('heading', { level: 1 })).toBeVisible();
  const search = page.getByRole('combobox', { name: 'Go to…' });

  await page.keyboard.press('Control+k');
  await search.fill('refunds');
  await expect(page.getByRole('option')).toHaveText([/refunds/, 'Talk to refunds']);
  await search.press('ArrowDown');
  await search.press('Enter');
  await expect(page).toHaveURL('/playground?agent=refunds');
  await expect(page.getByRole('textbox', { name: 'Message' })).toBeFocused();

  await page.keyboard.press('Control+k');
  await search.fill(run);
  await search.press('Enter');
  await expect(region(page, 'Reply')).toContainText('hello');
});
