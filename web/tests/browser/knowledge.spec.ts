import { expect, type Page } from '@playwright/test';
import { button, region, rows, span, test } from '../support/fixtures';

async function upload(page: Page, files: Record<string, string>) {
  await button(page, 'Add documents').click();
  await page
    .locator('input[type=file]')
    .setInputFiles(
      Object.entries(files).map(([name, text]) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(text) })),
    );
  await page.getByLabel('Metadata').fill('{"region": "eu"}');
  await button(page, 'Upload').click();
  await expect(page.getByRole('dialog')).toHaveCount(0);
}

test('a document is uploaded, replaced, restored, searched and cited', async ({ page, shop, model }) => {
  await shop.apply(`
- {kind: KnowledgeBase, name: policies}
- {kind: Agent, name: clerk, model: chat, knowledge: [policies]}`);
  await shop.open(page, '/knowledge');
  await page.getByRole('link', { name: 'policies' }).click();

  await upload(page, { 'returns.md': '# Returns\nWithin **30** days.\n# Gifts\nNo returns.', 'empty.txt': '' });
  await expect(rows(page, 'Documents')).toHaveText([/empty.*Failed.*file is empty/, /returns.*Searchable.*region=eu/]);
  await upload(page, { 'returns.md': '# Returns\nWithin 7 days.' });
  await page.getByRole('link', { name: 'returns.md' }).click();
  await expect(rows(page, 'Versions')).toHaveText([/v2.*Searchable/, /v1.*Replaced/]);
  await button(page, 'Restore').click();
  await expect(region(page, 'Passages of version 3').getByRole('article')).toHaveText([/30 days/, /Gifts/]);

  await page.getByRole('link', { name: 'policies' }).click();
  await page.getByRole('tab', { name: 'Search lab' }).click();
  await page.getByLabel('Query').fill('returning gifts');
  await button(page, 'Search').click();
  await expect(region(page, 'Keyword').getByRole('link')).toHaveText(['returns.md #2', 'returns.md #1']);
  await expect(region(page, 'What an agent gets').getByRole('article').first()).toContainText('No returns.');

  model.script = ({ toolResult }) => (toolResult ? ['A month.'] : [{ call: 'search', arguments: '{"query": "days"}' }]);
  await page.goto('/playground?agent=clerk');
  await page.getByLabel('Message').fill('How long do I have?');
  await page.getByLabel('Message').press('Enter');
  await page.getByText('1 source').click();
  await expect(page.getByRole('article')).toHaveText(/returns.md v3.*Returns.*Within 30 days/);
  await page.getByRole('link', { name: 'Open trace' }).click();
  await span(page, 'policies').click();
  await expect(region(page, 'Query')).toContainText('days');
  await region(page, 'Keyword').getByRole('link').click();
  await expect(page.getByRole('heading', { level: 1 })).toHaveText('returns.md');
});

test('a knowledge base is evaluated, and a document is erased', async ({ page, tenant }) => {
  await tenant.apply('{kind: KnowledgeBase, name: policies}');
  await tenant.addDocument('policies', 'old.md', 'Outdated.');
  await tenant.open(page, '/knowledge/policies/evaluations');
  await button(page, 'Evaluate').click();
  await page.getByLabel('Name').fill('tiny');
  const collection = [
    '{"_id": "a", "text": "Returns take 30 days."}\n{"_id": "b", "text": "Gifts are wrapped."}',
    '{"_id": "q", "text": "gifts"}',
    'query-id\tcorpus-id\tscore\nq\tb\t1',
  ];
  for (const [index, text] of collection.entries()) {
    const file = { name: 'part.txt', mimeType: 'text/plain', buffer: Buffer.from(text) };
    await page.locator('input[type=file]').nth(index).setInputFiles(file);
  }
  await button(page, 'Start the evaluation').click();
  await expect(rows(page, 'tiny').first()).toContainText('Keyword1.0001.0001.000');

  await page.getByRole('tab', { name: 'Documents' }).click();
  await page.getByRole('link', { name: 'old.md' }).click();
  await button(page, 'Erase').click();
  await button(page.getByRole('dialog'), 'Erase').click();
  await expect(page).toHaveURL('/knowledge/policies');
  const all = '{ documents(knowledgeBase: "policies", removedToo: true) { totalCount } }';
  expect(await tenant.ask(all, {})).toEqual({ documents: { totalCount: 0 } });
});
