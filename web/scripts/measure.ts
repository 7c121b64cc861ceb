// Prints how fast the console is under load. It judges nothing: the figures depend on the machine.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, type Page } from '@playwright/test';
import pg from 'pg';
import { button, test } from '../tests/support/fixtures';
import type { Tenant } from '../tests/support/tenant';
import { prepareTour, scriptBytes, visit } from '../tests/support/tour';

const loop = `
kind: Agent
name: loop
graph:
  nodes:
    each: {forEach: "\${{ input.items }}", steps: [{set: "\${{ item }}"}]}
`;

/** A run has a span for its agent and its node, and two for each round. */
const withSpans = (spans: number) => ({ input: { items: Array<number>(spans / 2 - 1).fill(1) } });

const quantile = (values: number[], share: number) =>
  Math.round(values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? NaN);

/** The times between frames over some seconds, while an element scrolls if one is named. */
async function frames(page: Page, seconds: number, scrolled?: string): Promise<string> {
  const gaps = await page.evaluate(
    async ({ seconds, scrolled }) => {
      const gaps: number[] = [];
      const start = await new Promise(requestAnimationFrame);
      for (let last = start; last - start < seconds * 1000;) {
        if (scrolled) document.querySelector(scrolled)?.scrollBy(0, 64);
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - last);
        last = now;
      }
      return gaps;
    },
    { seconds, scrolled },
  );
  return `frames: median ${quantile(gaps, 0.5)} ms, p95 ${quantile(gaps, 0.95)} ms, worst ${quantile(gaps, 1)} ms`;
}

/** The median over five loads of the time from asking for a page until it shows each text. */
async function loadTimes(page: Page, path: string, texts: string[]): Promise<number[]> {
  const loads: number[][] = [];
  for (let load = 0; load < 5; load++) {
    await page.goto(path, { waitUntil: 'commit' });
    const times = await page.evaluate(async (texts) => {
      const times: number[] = [];
      for (const text of texts) {
        while (!document.querySelector('main')?.textContent.includes(text)) await new Promise(requestAnimationFrame);
        times.push(performance.now());
      }
      return times;
    }, texts);
    loads.push(times);
  }
  return texts.map((_, index) =>
    quantile(
      loads.map((times) => times[index] ?? NaN),
      0.5,
    ),
  );
}

test('the JavaScript of a first page', async ({ page, shop, model, orders }) => {
  const tour = await prepareTour({ shop, model, orders });
  // The rest have no large part of their own.
  const paths = tour.filter((path) => /^\/(runs|agents\/refunds|editor|api|usage|rollouts\/|playground)/.test(path));
  await shop.open(page, '/inbox');
  for (const path of ['/', ...paths]) {
    await visit(page, path);
    console.log(`${path.replace(/_\w{26}/, '_…')}: ${Math.round((await scriptBytes(page)) / 1000)} KB`);
  }
});

test('a trace of 10,000 spans', async ({ page, tenant }) => {
  await tenant.apply(loop);
  const path = `/runs/${await tenant.run('loop', '', withSpans(10_000))}`;
  await tenant.open(page, '/inbox');
  const [, shown] = await loadTimes(page, path, ['Graph10,000 spans', '#0']);
  console.log(`loaded afresh, with all its spans, in ${shown} ms`);
  console.log(`scrolling, ${await frames(page, 5, '[role=tree]')}`);
});

test('the live tail at 500 spans a second', async ({ page, tenant }) => {
  await tenant.apply(loop);
  await tenant.open(page, '/live');
  await expect(page.getByText('Waiting for spans')).toBeVisible();

  async function load(runsPerSecond: number, seconds: number) {
    const [start, runs] = [performance.now(), [] as Promise<string>[]];
    while (runs.length < runsPerSecond * seconds) {
      runs.push(tenant.start('loop', '', withSpans(20)));
      await sleep(start + (1000 * runs.length) / runsPerSecond - performance.now());
    }
    await Promise.all(runs);
  }
  const loading = load(25, 15);
  await sleep(4500);
  console.log(await frames(page, 8));
  console.log(`the page counts ${await page.getByText(/spans a second/).innerText()}`);
  const clicked = performance.now();
  await button(page, 'Pause').dispatchEvent('click');
  await button(page, 'Resume').waitFor();
  console.log(`paused within ${Math.round(performance.now() - clicked)} ms`);
  await loading;
});

// An ID starts with its time in milliseconds, as ten digits of base 32.
const timedID = `(
  SELECT string_agg(substr('0123456789abcdefghjkmnpqrstvwxyz', ((extract(epoch FROM at) * 1000)::bigint >> bits & 31)::int + 1, 1), '' ORDER BY bits DESC)
  FROM generate_series(0, 45, 5) bits
) || lpad(n::text, 16, '0')`;

/** Copies a tenant's one run a million times over some days, each with a call. One in fifty fails. */
async function addMillionRuns(databaseURL: string | undefined, tenant: Tenant, days: number) {
  const client = new pg.Client(databaseURL);
  await client.connect();
  await client.query(
    `WITH added AS (
      INSERT INTO runs (id, tenant_id, application_id, agent, version_id, status, created_at, ended_at, cost)
      SELECT 'run_' || ${timedID}, tenant_id, application_id, 'agent-' || n % 10, version_id,
        CASE n % 50 WHEN 0 THEN 'FAILED' ELSE 'SUCCEEDED' END, at, at + n % 997 * interval '1 ms', 0.001
      FROM runs, generate_series(1000000, 1, -1) n, LATERAL (SELECT now() - n / 1e6 * $2 * interval '1 day' AS at) t
      WHERE id = $1 RETURNING *
    ) INSERT INTO calls (id, tenant_id, run_id, application_id, agent, kind, name, outcome, started_at, duration_ms)
    SELECT id, tenant_id, id, application_id, agent, 'TOOL', 'orders.search',
      CASE status WHEN 'FAILED' THEN 'TOOL_TIMEOUT' ELSE 'ok' END, created_at, 1 FROM added`,
    [await tenant.run('loop', '', withSpans(2)), days],
  );
  await client.query('VACUUM ANALYZE runs, calls');
  await client.end();
}

test('the overview with a million runs in the last week', async ({ page, plinth, tenant }) => {
  test.skip(!plinth.databaseURL, 'It needs PLINTH_TEST_DATABASE_URL.');
  test.setTimeout(900_000);
  await tenant.apply(loop);
  await addMillionRuns(plinth.databaseURL, tenant, 7);
  // This sums the new runs up now, as the server would within minutes.
  await tenant.ask('mutation { applyRetention }', {});
  await tenant.open(page, '/inbox');
  for (const path of ['/', '/?period=week']) {
    const [troubles, figures] = await loadTimes(page, path, ['TOOL_TIMEOUT', 'of runs']);
    console.log(`${path}: failures after ${troubles} ms, figures after ${figures} ms`);
  }
  console.log(`/runs: after ${(await loadTimes(page, '/runs', ['agent-1'])).join()} ms`);
});
