import type { TailSpanFragment } from '@/api/generated';
import type { Tail } from './tail';

/** A page of runs, newest first, each as its spans with the top one first. */
export interface RunsPage {
  runs: TailSpanFragment[][];
  /** The cursor of the page that follows, if one does. */
  next?: string;
}

export const mostPages = 100;

/**
 * Adds what began or ended from a moment on, out of the pages of the runs that were active then or later.
 * It tells whether that was all, which it is not if the pages were too many.
 */
export async function backfill(
  tail: Tail,
  since: number,
  read: (after?: string) => Promise<RunsPage>,
): Promise<boolean> {
  let after: string | undefined;
  for (let pages = 0; pages < mostPages; pages++) {
    const { runs, next } = await read(after);
    for (const spans of runs.toReversed()) {
      for (const span of spans)
        if (!span.parentID || Date.parse(span.endedAt ?? span.startedAt) >= since) tail.add(span);
    }
    if (!next) return true;
    after = next;
  }
  return false;
}
