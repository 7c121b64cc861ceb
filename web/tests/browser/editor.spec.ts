import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { expect } from '@playwright/test';
import { strFromU8, unzipSync } from 'fflate';
import { template } from '@/features/editor/templates';
import { button, region, rows, test } from '../support/fixtures';

test('the editor completes fields, marks a mistake, keeps a draft, and warns of a newer version', async ({
  page,
  shop,
}) => {
  await shop.open(page, '/editor?kind=Agent&name=echo', 'DEVELOPER');
  const editor = page.getByRole('textbox', { name: 'Definition' });
  await editor.press('Control+End');
  await page.keyboard.type('mod');
  await page.getByRole('option', { name: 'model' }).click();
  await page.keyboard.type('chta');
  await expect(page.getByRole('alert', { name: 'Problems' })).toContainText('did you mean "chat"');
  await expect(page.locator('.cm-lintRange-error').last()).toContainText('chta');

  await shop.apply('{kind: Agent, name: echo, model: main}');
  await page.reload();
  await expect(page.getByText('Restored draft')).toBeVisible();
  await page.getByRole('button', { name: /^Line \d+/ }).click();
  for (const key of ['Backspace', 'Backspace', 'a', 't', 'Control+s']) await page.keyboard.press(key);
  const dialog = page.getByRole('dialog');
  await expect(dialog).toContainText('Version 2 was saved after you began');
  await button(dialog, 'Save as dev v3').click();
  await expect(region(page, 'Definition')).toContainText('model: chat');
});

test('an export applies again, and a live field says that it changes production', async ({ page, shop }) => {
  await shop.open(page, '/definitions?kind=Model');
  const download = page.waitForEvent('download');
  await button(page, 'Export').click();
  const exported = await readFile(await (await download).path(), 'utf8');

  await button(page, 'Apply files').click();
  const buffer = Buffer.from(exported.replace('output: 500', 'output: {var: price}'));
  await page.locator('input[accept]').setInputFiles({ name: 'models.yaml', mimeType: 'text/yaml', buffer });
  await page.getByLabel('Variables').fill('{"price": 700}');
  await button(page, 'Review changes').click();
  await expect(page.getByRole('dialog').locator('del, ins')).toHaveText(['500', '700']);
  await button(page, 'Save, and change production now').click();

  await rows(page, 'Definitions').getByRole('link', { name: 'main' }).click();
  await expect(region(page, 'Live fields, the same on every channel')).toContainText('700');
});

test("each kind's template is valid as it stands", async ({ shop }) => {
  await shop.ask('mutation { setSecret(name: "vendor-key", value: "not a real key") { id } }', {});
  await shop.apply('{kind: Provider, name: vendor, preset: openai}');
  const files = ['ModelRoute', 'ToolServer', 'KnowledgeBase', 'Skill', 'Graph', 'Agent', 'Provider', 'Model'].map(
    (kind) => ({
      path: `${kind}.yaml`,
      content: template(kind, 'main'),
    }),
  );
  for (const file of files) {
    const query = 'query($file: DefinitionFile!) { diff(input: {files: [$file]}) { problems { message } } }';
    expect(await shop.ask(query, { file }), file.path).toEqual({ diff: { problems: [] } });
  }
});

test('an Agent Skills folder is imported, and exported again', async ({ page, tenant }, { outputDir }) => {
  const folder = `${outputDir}/returns`;
  await mkdir(folder, { recursive: true });
  await writeFile(`${folder}/SKILL.md`, '---\nname: returns\ndescription: Explains returns.\n---\nRead terms.md.\n');
  await writeFile(`${folder}/terms.md`, '三十天内可退货。');
  await tenant.open(page, '/skills');
  await button(page, 'Apply files').click();
  await page.locator('input[webkitdirectory]').setInputFiles(folder);
  await button(page, 'Review changes').click();
  await expect(page.getByRole('dialog')).toContainText('三十天内可退货。');
  await button(page, 'Save as dev v1').click();
  await expect(rows(page, 'Skills')).toHaveText([/returnsExplains returns/]);

  const download = page.waitForEvent('download');
  await button(page, 'Export as folders').click();
  const files = unzipSync(await readFile(await (await download).path()));
  expect(strFromU8(files['returns/SKILL.md'] ?? new Uint8Array())).toContain('Read terms.md.');
  expect(strFromU8(files['returns/terms.md'] ?? new Uint8Array())).toBe('三十天内可退货。');
});
