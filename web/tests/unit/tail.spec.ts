import { expect, test } from '@playwright/test';
import type { SpanStatus, TailSpanFragment } from '@/api/generated';
import { backfill, mostPages } from '@/features/live/backfill';
import { mostKept, Tail } from '@/features/live/tail';

function span(number: number, status: SpanStatus) {
  const startedAt = new Date(number).toISOString();
  const endedAt = status === 'RUNNING' ? null : startedAt;
  return { id: `s${number}`, runID: `r${number}`, name: 'support', status, startedAt, endedAt } as TailSpanFragment;
}

const ids = (tail: Tail) => tail.newestFirst().map((row) => row.span.id);

test('the tail keeps the latest spans, and a filter keeps a rare one for longer', () => {
  const [all, failures] = [new Tail({}), new Tail({ status: 'FAILED' })];
  for (let number = 0; number < 3 * mostKept; number++) {
    for (const tail of [all, failures]) tail.add(span(number, number === 0 ? 'FAILED' : 'SUCCEEDED'));
  }
  expect(ids(all)).toHaveLength(mostKept);
  expect(ids(all)[0]).toBe(`s${3 * mostKept - 1}`);
  expect(ids(failures)).toEqual(['s0']);
});

test('a span that has ended stays ended, whichever copy of it comes last', () => {
  const tail = new Tail({ status: 'RUNNING' });
  for (const next of [span(1, 'RUNNING'), span(2, 'RUNNING'), span(1, 'SUCCEEDED'), span(1, 'RUNNING')]) tail.add(next);
  expect(ids(tail)).toEqual(['s2']);
});

test('a backfill reads page after page, and says when they are too many', async () => {
  const pages =
    (count: number) =>
    (after = '0') => {
      const page = Number(after) + 1;
      return Promise.resolve({ runs: [[span(page, 'SUCCEEDED')]], next: page < count ? String(page) : undefined });
    };
  const tail = new Tail({});
  expect(await backfill(tail, 0, pages(3))).toBe(true);
  expect(ids(tail)).toEqual(['s3', 's2', 's1']);
  expect(await backfill(tail, 0, pages(mostPages + 1))).toBe(false);
});
