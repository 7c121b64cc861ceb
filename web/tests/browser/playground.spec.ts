import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, type Page } from '@playwright/test';
import { button, fact, region, rows, test } from '../support/fixtures';
import { Gate } from '../support/loopback';

async function say(page: Page, message: string) {
  await page.getByLabel('Message').fill(message);
  await page.getByLabel('Message').press('Enter');
  await expect(page.getByLabel('Message')).toBeEmpty();
}

test("an agent's page draws its graph and leads to a conversation that remembers", async ({ page, shop, model }) => {
  model.script = ({ said }) => [`Heard ${said.join(' then ')}.`];
  await shop.open(page, '/agents');
  await expect(rows(page, 'Agents')).toHaveText([/echo/, /refunds/, /support.*Answers customers.*chat.*Scripted/]);

  await page.getByRole('link', { name: 'refunds' }).click();
  await expect(region(page, 'Graph').locator('.react-flow__node')).toHaveText([/lookup/, /complain/, /pay/]);
  await page.goBack();
  await page.getByRole('link', { name: 'support' }).click();
  await page.getByRole('link', { name: 'Try in the playground' }).click();

  await page.getByLabel('Act as user').fill('grace');
  await say(page, 'one');
  await say(page, 'two');
  await expect(page.getByRole('log')).toContainText('Heard one then two.');
  await page.reload();
  await expect(page.getByRole('log')).toContainText(/Heard one\..*Heard one then two\./s);

  await page.getByRole('link', { name: 'Open trace' }).last().click();
  await expect(fact(page, 'User')).toHaveText('grace');
});

test('text from a model that broke off gives way to the backup', async ({ page, shop, model }) => {
  const [breaking, finishing] = [new Gate(), new Gate()];
  model.script = ({ model: name }) =>
    name === 'main-1' ? ['A false start', breaking, { cut: true }] : ['From the backup', finishing, '.'];
  await shop.open(page, '/playground?agent=support');
  await say(page, 'Hello');
  const conversation = page.getByRole('log');

  await expect(conversation).toContainText('A false start');
  breaking.open();
  await expect(conversation).toContainText('From the backup');
  await expect(conversation).not.toContainText('A false start');
  await expect(conversation).toContainText('Running');
  finishing.open();
  await expect(conversation).toContainText('Succeeded');
});

test('questions and approvals are settled inside the conversation', async ({ page, shop, model, orders }) => {
  model.script = ({ toolResult }) => {
    if (!toolResult) return [{ call: 'ask', arguments: '{"question": "Which order?"}' }];
    return toolResult.includes('refunded') ? ['All done.'] : [{ call: 'refund', arguments: '{"id": "A7"}' }];
  };
  await shop.open(page, '/playground?agent=support');
  await say(page, 'Refund my order');

  await expect(page.getByRole('article', { name: 'Question' })).toContainText('Which order?');
  await page.getByLabel('Answer as the user').fill('The one called A7');
  await button(page, 'Send answer').click();
  await expect(page.getByRole('article', { name: 'Approval' })).toContainText('"id": "A7"');
  expect(orders.refunds).toEqual([]);

  await button(page, 'Approve').click();
  await expect(page.getByRole('log')).toContainText(/Which order\?.*The one called A7.*Approved.*All done\./s);
  expect(orders.refunds).toEqual(['A7']);
});

test('JSON input keeps every digit, there and back', async ({ page, shop }) => {
  await shop.open(page, '/playground?agent=echo');
  await page.getByRole('switch', { name: 'JSON input' }).check();
  await page.getByLabel('Input', { exact: true }).fill('{"id": 9007199254740993}');
  await button(page, 'Send').click();
  await expect(page.getByRole('log').getByText('9007199254740993')).toHaveCount(2);
});

test('claims reach the run', async ({ page, tenant }) => {
  await tenant.apply(
    `{kind: Agent, name: plans, graph: {nodes: {say: {steps: [{set: "On \${{ run.claims.plan }}."}]}}}}`,
  );
  await tenant.open(page, '/playground');
  await page.getByText('More options').click();
  await page.getByLabel('Claims').fill('{"plan": "gold"}');
  await page.getByRole('textbox', { name: 'Message' }).fill('Which plan?');
  await button(page, 'Send').click();
  await expect(page.getByText('On gold.')).toBeVisible();
});

test('a message takes an image, is rated, is found by its text, and is tried again', async ({ page, shop }) => {
  await shop.run('echo', 'Something else');
  await shop.open(page, '/playground?agent=echo');
  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'dot.png', mimeType: 'image/png', buffer: Buffer.from('text') });
  await page.getByLabel('Message').fill('What is "这个" Thing?');
  await button(page, 'Send').click();
  await expect(page.getByRole('alert')).toContainText('must be PNG');
  await button(page, 'Remove').click();

  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 8, height: 8 } });
  await page.locator('input[type=file]').setInputFiles({ name: 'dot.png', mimeType: 'image/png', buffer });
  await button(page, 'Send').click();
  await expect(page.getByRole('img', { name: 'Attached image' })).toHaveJSProperty('naturalWidth', 8);
  await button(page, 'Bad answer').click();
  await expect(button(page, 'Bad answer')).toHaveAttribute('aria-pressed', 'true');

  await page.getByRole('link', { name: 'Runs' }).click();
  await expect(rows(page, 'Runs')).toHaveCount(2);
  await page.getByLabel('Rating').selectOption('bad');
  await expect(rows(page, 'Runs')).toHaveText([/Thing/]);
  await button(page, 'Clear filters').click();
  await expect(rows(page, 'Runs')).toHaveCount(2);
  await page.getByLabel('Search inputs and outputs').fill('"这个" thing');
  await expect(rows(page, 'Runs')).toHaveText([/Thing/]);

  await rows(page, 'Runs').getByRole('link').click();
  await page.getByRole('main').getByRole('link', { name: 'Playground' }).click();
  await expect(page.getByLabel('Message')).toHaveValue('What is "这个" Thing?');
});

test("the curl command on an agent's page runs it", async ({ page, tenant }) => {
  await tenant.apply(`
    kind: Agent
    name: parrot
    graph: {nodes: {say: {steps: [{set: "\${{ input.word }}"}]}}}
    cases: [{name: repeats, input: {word: "it's $HOME"}}]`);
  const { createKey } = await tenant.ask<{ createKey: { key: string } }>(
    'mutation { createKey(application: "script", role: DEVELOPER) { key } }',
    {},
  );
  await tenant.open(page, '/agents/parrot?tab=call');
  const command = await region(page, 'curl (GraphQL)').locator('pre').innerText();
  const env = { PATH: process.env.PATH, PLINTH_API_KEY: createKey.key };
  const { stdout } = await promisify(exec)(command, { env });
  expect(JSON.parse(stdout)).toMatchObject({ data: { startRun: { output: "it's $HOME" } } });
});
