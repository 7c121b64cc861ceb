import { expect, type WebSocketRoute } from '@playwright/test';
import { button, fact, lookUp, region, span, test } from '../support/fixtures';
import { Gate } from '../support/loopback';

test('spans and text arrive while the run is still going', async ({ page, shop, model, orders }) => {
  const [thinking, speaking] = [new Gate(), new Gate()];
  orders.searchGate = new Gate();
  model.script = ({ toolResult }) =>
    toolResult ? ['It has ', speaking, 'shipped.'] : [thinking, { call: 'search', arguments: '{"id": "A1"}' }];
  await shop.open(page, `/runs/${await shop.start('support', 'Where is A1?')}`);
  const status = page.getByRole('status', { name: 'Run status' });

  await expect(span(page, 'main').getByLabel('Running')).toBeVisible();
  await expect(span(page, 'orders.search')).toHaveCount(0);
  thinking.open();
  await expect(span(page, 'orders.search').getByLabel('Running')).toBeVisible();
  await span(page, 'orders.search').click();
  await expect(region(page, 'Arguments sent')).toContainText('A1');

  orders.searchGate.open();
  await expect(region(page, 'Result')).toContainText('shipped');
  await expect(region(page, 'Reply')).toHaveText('ReplyIt has');
  await expect(status).toHaveText('Running');

  speaking.open();
  await expect(status).toHaveText('Succeeded');
  await expect(region(page, 'Reply')).toHaveText('ReplyIt has shipped.');
});

test('a dropped socket resumes after the last row, with no gap or repeat', async ({ page, shop, model }) => {
  const [first, second] = [new Gate(), new Gate()];
  model.script = ({ toolResult }) =>
    toolResult ? ['Found ', second, 'it.'] : ['Looking. ', first, { call: 'search', arguments: '{"id": "A1"}' }];
  const sockets: WebSocketRoute[] = [];
  const resumedAfter: number[] = [];
  let reachable = true;
  await page.routeWebSocket('/graphql', async (socket) => {
    if (!reachable) return socket.close();
    sockets.push(socket);
    const server = socket.connectToServer();
    socket.onMessage((message) => {
      const after = /"after":(\d+)/.exec(String(message))?.[1];
      if (after) resumedAfter.push(Number(after));
      server.send(message);
    });
  });
  await shop.open(page, `/runs/${await shop.start('support', 'Where is A1?')}`);
  await expect(region(page, 'Reply')).toContainText('Looking.');
  await expect(span(page, 'main')).toHaveCount(1);

  reachable = false;
  await sockets[0]?.close();
  await expect(page.getByText('Reconnecting…')).toBeVisible();
  first.open();
  reachable = true;

  await expect(region(page, 'Reply')).toHaveText(/^Reply(Looking\.\s*)?Found$/);
  await expect(span(page, 'orders.search')).toHaveCount(1);
  await expect(span(page, 'main')).toHaveCount(2);
  await expect(page.getByText('Reconnecting…')).toHaveCount(0);
  expect(resumedAfter[0]).toBe(0);
  expect(resumedAfter.at(-1)).toBeGreaterThan(0);
  second.open();
  await expect(page.getByRole('status', { name: 'Run status' })).toHaveText('Succeeded');
});

test('each kind of span shows its own facts, and the URL keeps the selection', async ({ page, shop }) => {
  await shop.open(page, `/runs/${await shop.run('support', 'Where is A1?')}`);
  const detail = region(page, 'Selected span');
  await expect(span(page, 'support')).toContainText(/240\s*0\.04/);

  await span(page, 'main').first().click();
  await expect(detail.getByText('Scripted')).toBeVisible();
  await expect(fact(detail, 'Provider')).toHaveText('stand-in');
  await expect(fact(detail, 'Rule')).toContainText('request.tokens < 5000');
  await expect(fact(detail, 'Parameters')).toHaveText('temperature: 0');
  await expect(fact(detail, 'Input tokens')).toHaveText('100');
  await expect(fact(detail, 'First token')).toContainText(/\d m?s/);
  await expect(fact(detail, 'Cost')).toHaveText('0.02');
  await expect(region(detail, 'Messages sent')).toContainText(/You answer the customers.*Where is A1\?/s);

  await page.keyboard.press('ArrowDown');
  await expect(region(detail, 'Arguments as the model wrote them')).toContainText('"limit": "5"');
  await expect(region(detail, 'Repairs')).toContainText('limit');
  await expect(region(detail, 'Arguments sent')).toContainText(/"limit": 5\b/);

  await page.getByRole('tab', { name: 'Raw' }).click();
  await page.reload();
  await expect(detail).toContainText('"kind": "TOOL"');

  await span(page, 'support').click();
  await page.keyboard.press('ArrowLeft');
  await expect(page.getByRole('treeitem')).toHaveCount(1);
});

test('a failed run opens on its cause, and a hidden error is one click away', async ({ page, shop, orders, model }) => {
  orders.refusal = 401;
  await shop.open(page, `/runs/${await shop.run('refunds', 'A1')}`);
  const detail = region(page, 'Selected span');
  await expect(page.getByRole('treeitem', { selected: true }).getByLabel('Tool')).toBeVisible();
  await expect(detail.getByRole('alert')).toContainText('TOOL_AUTH');

  model.script = (question) => (question.toolResult ? ['Please try later.'] : lookUp(question));
  await page.goto(`/runs/${await shop.run('support', 'Where is A1?')}`);
  await expect(page.getByRole('status', { name: 'Run status' })).toHaveText('Succeeded');
  await button(page, '1 error').click();
  await expect(detail.getByRole('alert')).toContainText('TOOL_AUTH');

  await page.goto('/tools/orders/search');
  await expect(page.getByRole('alert')).toContainText('The credential was refused');
});

test('the graph shows each node as it runs, and a run can be canceled', async ({ page, shop, orders }) => {
  orders.searchGate = new Gate();
  await shop.open(page, `/runs/${await shop.start('refunds', 'A1')}?view=graph`);
  const node = (name: string) => page.getByRole('button', { name: new RegExp(`^${name}`) });
  await expect(node('lookup').getByLabel('Running')).toBeVisible();
  await expect(node('pay')).toBeDisabled();

  orders.refundGate = new Gate();
  orders.searchGate.open();
  await expect(node('pay').getByLabel('Running')).toBeVisible();
  await expect(node('complain').getByLabel('Skipped')).toBeVisible();
  await expect(page.getByLabel('lookup → pay')).toBeAttached();
  await node('lookup').click();
  await expect(region(region(page, 'Selected span'), 'Output')).toContainText('shipped');

  await button(page, 'Cancel run').click();
  await button(page.getByRole('dialog'), 'Cancel run').click();
  await expect(page.getByRole('status', { name: 'Run status' })).toHaveText('Canceled');
});

test("a model's Markdown runs no script and loads no image", async ({ page, shop, model }) => {
  const hosts = new Set<string>();
  page.on('request', (request) => hosts.add(new URL(request.url()).origin));
  model.script = () => [`**Bold** <img src="${model.url}/a"> ![chart](${model.url}/b) [here](javascript:alert(1))`];
  await shop.open(page, `/runs/${await shop.run('support', 'Hello')}`);

  const reply = region(page, 'Reply');
  await expect(reply.locator('strong')).toHaveText('Bold');
  await expect(reply).toContainText('<img src=');
  await expect(reply.locator('img')).toHaveCount(0);
  await expect(reply.getByRole('link')).toHaveText(['chart']);
  expect([...hosts]).toEqual([new URL(page.url()).origin]);
});

test('a long trace and a large value say what they leave out', async ({ page, tenant }) => {
  await tenant.apply(`
    kind: Agent
    name: loop
    limits: {payloadBytes: 4000000}
    graph:
      nodes:
        each: {forEach: "\${{ input.items }}", steps: [{set: "\${{ item }}"}]}
  `);
  await tenant.open(page, `/runs/${await tenant.run('loop', '', { input: { items: Array(5100).fill(1) } })}`);
  await expect(page.getByText('Showing 10,000 of 10,202 spans')).toBeVisible();
  await button(page, 'Load more').click();
  await expect(page.getByText('10,202 spans', { exact: true })).toBeVisible();
  expect(await page.getByRole('treeitem').count()).toBeLessThan(100);
  await page.getByRole('tree').press('End');
  await expect(span(page, '#5099')).toBeInViewport();
  // The address now names a span beyond the first page.
  await page.reload();
  await expect(span(page, '#5099')).toBeInViewport();

  await page.goto(`/runs/${await tenant.run('loop', '', { input: { items: [], text: 'x'.repeat(2_000_001) } })}`);
  const input = region(page, 'Input').first();
  await expect(input).toContainText('Showing 20,000 of 2,000,0');
  await expect(button(input, 'Show all')).toHaveCount(0);
  const download = page.waitForEvent('download');
  await button(input, 'Download').click();
  expect((await download).suggestedFilename()).toBe('value.txt');
});
