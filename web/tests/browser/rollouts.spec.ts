import { text } from 'node:stream/consumers';
import { expect } from '@playwright/test';
import { button, region, rows, test } from '../support/fixtures';
import { serveOnLoopback } from '../support/loopback';
import { startPlinth } from '../support/plinth';
import type { Tenant } from '../support/tenant';

/** Its one case sends no customer, so a version that fails every customer passes its gate. */
const greeter = (step: string) => `
kind: Agent
name: greeter
graph:
  nodes:
    greet:
      if: run.user != ""
      steps: [${step}]
cases: [{name: it starts, input: {}, expect: ['nodes.greet.status == "skipped"']}]`;

/** Puts a good version in production, and gives the ID of an approved review of the next. */
async function approveAfterAGoodVersion(tenant: Tenant, step: string) {
  await tenant.ship(greeter('{set: Hello}'));
  await tenant.apply(greeter(step));
  return tenant.approve('Agent/greeter');
}

async function greet(tenant: Tenant, user: string) {
  const { startRun } = await tenant.ask<{ startRun: { arm: string | null; status: string } }>(
    'mutation($user: String) { startRun(input: {agent: "greeter", user: $user, wait: true}) { arm status } }',
    { user },
  );
  return startRun;
}

test('two servers withdraw a version that always fails, while the page watches', async ({ page, plinth, tenant }) => {
  test.skip(!plinth.databaseURL, 'Two servers need a shared database.');
  const second = await plinth.beside();
  try {
    const review = await approveAfterAGoodVersion(tenant, '{fail: {message: Broken}}');
    await tenant.open(page, `/reviews/${review}`, 'DEVELOPER');
    await button(page, 'Promote with a canary').click();
    await page.getByText('More options').click();
    await page.getByLabel('Slow above, in seconds').fill('2.5');
    await expect(page.getByLabel('Webhook')).toHaveCount(0);
    await button(page, 'Start the canary').click();
    const verdict = page.getByRole('status', { name: 'Verdict' });
    await expect(verdict).toContainText('Waiting for traffic');
    await expect(verdict).toContainText('too few units');
    await expect(region(page, 'Traffic')).toContainText('Canary 10%');
    await expect(rows(page, 'Evidence')).toContainText(['Slow runs > 2.50 s']);

    const other = tenant.through(second.url);
    const began = Date.now();
    let failed = 0;
    for (let n = 0, split = true; split; n++) {
      const runs = await Promise.all([greet(tenant, `a${n}`), greet(other, `b${n}`)]);
      failed += runs.filter(({ status }) => status === 'FAILED').length;
      split = runs.some(({ arm }) => arm);
      expect(failed).toBeLessThanOrEqual(30);
    }
    console.log(`withdrawn on both servers after ${failed} canary runs and ${Date.now() - began} ms`);

    await expect(verdict).toContainText('Rolled back automatically');
    await expect(region(page, 'Traffic')).toContainText('Canary 0%');
    await expect(region(page, 'Timeline')).toContainText('Failed runs:');
    await expect(page.getByRole('img', { name: 'Failed runs' }).locator('.recharts-line')).toHaveCount(2);
    await page.getByText('Table', { exact: true }).click();
    await expect(rows(page, 'Both versions').first()).toContainText(/Failed runs\s*0%.*100%/);
    await rows(page, 'The canary’s worst runs').first().getByRole('link').click();
    await expect(region(page, 'Reply')).toContainText('Broken');
  } finally {
    await second.end();
  }
});

test('a person pauses, advances and promotes a canary', async ({ page, tenant }) => {
  const id = await approveAfterAGoodVersion(tenant, '{set: Hi}');
  const told: string[] = [];
  const hook = await serveOnLoopback(async (request, response) => {
    told.push(await text(request));
    response.end();
  });
  await tenant.ask('mutation { setSecret(name: "signing", value: "not a real secret") { id } }', {});
  await tenant.open(page, `/reviews/${id}`);
  await button(page, 'Promote with a canary').click();
  await page.getByText('More options').click();
  await page.getByLabel('Webhook').fill(hook.url);
  await page.getByLabel('Name of the secret').fill('signing');
  await button(page, 'Start the canary').click();
  await expect.poll(() => told.join()).toContain('rollout.start');
  hook.close();

  await tenant.open(page, '/rollouts', 'DEVELOPER');
  await expect(rows(page, 'Rollouts')).toContainText(['Running']);
  await expect(button(page, 'Start a bad canary')).toBeHidden();
  await page.getByRole('link', { name: 'Agent/greeter' }).click();

  await button(page, 'Pause').click();
  await button(page, 'Resume').click();
  for (const [control, outcome] of [
    ['Next stage', 'Canary 50%'],
    ['Promote now', 'Canary 100%'],
  ] as const) {
    await button(page, control).click();
    await button(page.getByRole('dialog'), control).click();
    await expect(region(page, 'Traffic')).toContainText(outcome);
  }
  await expect(region(page, 'Timeline')).toContainText(/Paused.*Resumed.*Next stage.*Promoted/);
  await expect(button(page, 'Abort')).toBeHidden();

  await button(page, 'Language').click();
  await page.getByRole('menuitem', { name: '简体中文' }).click();
  await expect(region(page, '时间线')).toContainText(/承接 greeter 的 10% 流量.*已手动上线。 已服务 0 个单元/);
});

test('a rollback during a canary withdraws the canary alone', async ({ page, tenant }) => {
  const id = await approveAfterAGoodVersion(tenant, '{set: Hi}');
  await tenant.ask('mutation($id: ID!) { startRollout(reviewID: $id, policy: {stages: [10]}) { id } }', { id });
  await tenant.open(page, '/agents/greeter', 'DEVELOPER');
  await button(region(page, 'prod'), 'Roll back').click();
  const dialog = page.getByRole('dialog');
  await expect(dialog).toContainText('The canary of Agent/greeter is withdrawn');
  await button(dialog, 'Withdraw the canary').click();
  await expect(dialog).toBeHidden();
  expect(await greet(tenant, 'ada')).toEqual({ arm: null, status: 'SUCCEEDED' });
});

test("the demo's bad canary is rolled back with no one's help", async ({ page }) => {
  const demo = await startPlinth('demo');
  try {
    await page.goto(demo.link);
    await page.getByRole('link', { name: 'Rollouts' }).click();
    await button(page, 'Start a bad canary').click();
    await expect(page.getByRole('status', { name: 'Verdict' })).toContainText('Rolled back automatically', {
      timeout: 90_000,
    });
    await page.getByRole('link', { name: 'Overview' }).click();
    await expect(region(page, 'Needs attention')).toContainText('Its canary was rolled back automatically');
    await page.goto('about:blank');
  } finally {
    await demo.stop();
  }
});
