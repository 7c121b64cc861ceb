import type { Page } from '@playwright/test';
import { deskDefinitions, obey } from './desk';
import { type Fixtures, lookUp } from './fixtures';

const moreDefinitions = `
kind: Graph
name: triage
nodes:
  sort: {steps: [{set: question}]}
  answer: {needs: [sort], if: nodes.sort.output == "question", steps: [{set: Gladly.}]}
---
kind: KnowledgeBase
name: handbook
`;

const greeter = (word: string) => `
kind: Agent
name: greeter
graph: {nodes: {greet: {steps: [{set: ${word}}]}}}
cases: [{name: greets, input: {}, expect: ['output != ""']}]`;

/** Gives a tenant something to show on every page, and lists the pages. */
export async function prepareTour({ shop, model, orders }: Pick<Fixtures, 'shop' | 'model' | 'orders'>) {
  model.script = obey;
  const promoted = await shop.ship(deskDefinitions);
  await shop.ship(greeter('Hello'));
  await shop.apply(greeter('Hi'));
  const tried = await shop.approve('Agent/greeter');
  const { startRollout: rollout } = await shop.ask<{ startRollout: { id: string } }>(
    'mutation($tried: ID!) { startRollout(reviewID: $tried, policy: {stages: [50]}) { id } }',
    { tried },
  );
  await shop.apply(greeter('Welcome').replace('greeter', 'host'));
  const approved = await shop.approve('Agent/host');
  await shop.run('greeter', 'Hello', { agent: 'greeter' });
  await shop.run('desk', '我的订单 late 了', { agent: 'desk' });
  await shop.apply(deskDefinitions.replace('Sorry, it comes today', 'It comes tomorrow') + '---' + moreDefinitions);
  const { submitReview: review } = await shop.ask<{ submitReview: { id: string; gate: { id: string } } }>(
    'mutation { submitReview(subjects: ["Skill/late-order"], note: "The carrier is slower.", wait: true) { id gate { id } } }',
    {},
  );
  await shop.addDocument('handbook', 'returns.md', '# Returns\nWithin **30** days.');
  await shop.ask('mutation { setSchedule(input: {every: "24h"}) { id } }', {});

  const refund = [{ call: 'refund', arguments: '{"id": "A1"}' }];
  model.script = (question) => (question.said.includes('Refund A1') ? refund : obey(question));
  const waiting = await shop.run('support', 'Refund A1');
  orders.refusal = 401;
  const failed = await shop.run('refunds', 'A2');
  orders.refusal = undefined;
  model.script = (question) => (question.said.includes('Where is A1?') ? lookUp(question) : obey(question));
  await shop.run('support', 'Where is A1?');

  return [
    ...['/runs', `/runs/${waiting}`, `/runs/${failed}?view=graph`, '/live', '/inbox', '/playground'],
    ...[
      '/agents',
      '/agents/refunds',
      '/agents/desk?tab=call',
      '/skills',
      '/graphs/triage',
      '/definitions',
      '/definitions/Model/main',
    ],
    ...['', '?tab=versions', '?tab=tests', '?tab=releases'].map((tab) => `/skills/late-order${tab}`),
    '/editor?kind=Graph',
    '/api',
    ...['/knowledge', '/knowledge/handbook', '/knowledge/handbook/evaluations'],
    ...['/knowledge/handbook/search?query=returns', '/knowledge/handbook/document?name=returns.md'],
    ...['/models', '/tools', '/tools/calls', '/tools/changes', '/tools/grants', '/tools/orders/search'],
    ...['/usage', '/limits'],
    ...['/tests', '/tests?tab=schedules', '/tests?tab=alerts', `/tests/${review.gate.id}`],
    ...['/rollouts', `/rollouts/${rollout.id}`],
    ...['/audit', '/settings', '/settings/keys', '/settings/secrets', '/settings/tenant'],
    ...['/reviews', `/reviews/${review.id}`, `/reviews/${approved}`, `/reviews/${promoted}`],
  ];
}

/** Waits until something is there, and nothing in the page is still on its way. */
export async function settled(page: Page, selector = 'h1') {
  await page.waitForFunction(
    (selector) =>
      document.querySelector(selector) && !document.querySelector('.mantine-Skeleton-root, [aria-busy=true]'),
    selector,
  );
}

/** Loads a page afresh. */
export async function visit(page: Page, path: string) {
  await page.goto(path);
  await settled(page);
}

/** Goes to a page as a link would, without loading the console again. */
export async function goWithin(page: Page, path: string) {
  await page.evaluate(async (path) => {
    history.pushState(null, '', path);
    dispatchEvent(new PopStateEvent('popstate'));
    await new Promise(requestAnimationFrame);
  }, path);
  await settled(page);
}

/** The compressed size of the scripts that the page has loaded. */
export function scriptBytes(page: Page): Promise<number> {
  return page.evaluate(() =>
    (performance.getEntriesByType('resource') as PerformanceResourceTiming[])
      .filter(({ name }) => name.endsWith('.js'))
      .reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0),
  );
}
