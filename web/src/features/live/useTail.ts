import { useEffect, useState } from 'react';
import { stringifyDocument } from 'urql';
import { post } from '@/api/client';
import { TailBackfillDocument, type TailBackfillQuery, TailDocument, type TailSubscription } from '@/api/generated';
import { keepSubscribed } from '@/api/resubscribe';
import { nodesOf } from '@/api/useData';
import { readOutline } from '@/features/trace/spans';
import { backfill, type RunsPage } from './backfill';
import { Tail, type TailFilters, type TailRow } from './tail';

const renderInterval = 250;
// A server starts to relay spans a moment after it is asked to, so the record is read after that.
const backfillDelay = 500;
// Spans arrive in the order of their commits, which may lag behind their times.
const commitLag = 10_000;
const runsAtFirst = 20;
const runsOfPage = 100;

interface State {
  /** Absent until the latest runs have been read. */
  rows?: TailRow[];
  perSecond: number;
  /** From a lost connection until what it hid has been read. */
  reconnecting: boolean;
  /** More was missed than could be read. */
  hasGap: boolean;
}

/** Spans as they happen, after those of the latest runs. What a lost connection hid is read from the record. */
export function useTail(agent: string | undefined, { kind, status, name }: TailFilters): State {
  const [state, setState] = useState<State>({ perSecond: 0, reconnecting: false, hasGap: false });

  useEffect(() => {
    const tail = new Tail({ kind, status, name });
    const arrivals: number[] = [];
    let [changed, lost, hasGap, started] = [false, false, false, false];
    /** From when spans may be missing. */
    let missedSince: number | undefined;
    let reading = new AbortController();

    async function readRuns(signal: AbortSignal, since?: number, after?: string): Promise<RunsPage> {
      const variables = {
        where: { agent, activeSince: since === undefined ? undefined : new Date(since).toISOString() },
        runs: since === undefined ? runsAtFirst : runsOfPage,
        after,
        spans: kind === 'RUN' ? 1 : undefined,
      };
      // The client's cache would keep every page.
      const answer = await post({ query: stringifyDocument(TailBackfillDocument), variables }, signal);
      const data = answer.data as TailBackfillQuery | null | undefined;
      if (!data) throw new Error('The record cannot be read.');
      const { hasNextPage, endCursor } = data.runs.pageInfo;
      changed = true;
      return {
        runs: nodesOf(data.runs).map(({ id, spanOutline }) =>
          readOutline(spanOutline).map((span) => ({ ...span, runID: id })),
        ),
        next: since !== undefined && hasNextPage ? (endCursor ?? undefined) : undefined,
      };
    }

    async function catchUp(signal: AbortSignal) {
      await new Promise((resolve) => setTimeout(resolve, backfillDelay));
      if (signal.aborted) return;
      try {
        const since = missedSince;
        if (!(await backfill(tail, since ?? 0, (after) => readRuns(signal, since, after)))) hasGap = true;
        [started, missedSince] = [true, undefined];
      } catch {
        void catchUp(signal);
      }
    }

    const unsubscribe = keepSubscribed<TailSubscription>({
      request: () => ({ query: stringifyDocument(TailDocument), variables: { agent } }),
      next({ spans: span }) {
        tail.add(span);
        changed = true;
        if (span.endedAt) arrivals.push(performance.now());
        return false;
      },
      onConnection(nowLost) {
        if (nowLost) {
          reading.abort();
          if (started) missedSince ??= (tail.latest ?? commitLag) - commitLag;
        } else if (lost) {
          reading = new AbortController();
          void catchUp(reading.signal);
        }
        lost = nowLost;
      },
    });
    void catchUp(reading.signal);

    const rendering = setInterval(() => {
      const recent = arrivals.findIndex((at) => at > performance.now() - 1000);
      arrivals.splice(0, recent < 0 ? Infinity : recent);
      const [rows, perSecond] = [changed ? tail.newestFirst() : undefined, arrivals.length];
      const reconnecting = lost || missedSince !== undefined;
      changed = false;
      setState((last) =>
        rows || perSecond !== last.perSecond || reconnecting !== last.reconnecting
          ? { rows: rows ?? last.rows, perSecond, reconnecting, hasGap }
          : last,
      );
    }, renderInterval);

    return () => {
      reading.abort();
      unsubscribe();
      clearInterval(rendering);
    };
  }, [agent, kind, status, name]);

  return state;
}
