import type { TailSpanFragment } from '@/api/generated';
import { instant } from '@/lib/format';

export const mostKept = 2000;

export interface TailFilters {
  /** A span's kind, or RUN for the top span of each run. */
  kind?: string;
  status?: string;
  name?: string;
}

export interface TailRow {
  span: TailSpanFragment;
  start: number;
  agent: string | undefined;
}

function dropOldest(entries: Map<string, unknown>) {
  for (const key of entries.keys()) {
    if (entries.size <= mostKept) return;
    entries.delete(key);
  }
}

/** The latest spans that pass some filters. Filtering on arrival keeps a rare failure from being pushed out. */
export class Tail {
  private readonly rows = new Map<string, TailRow>();
  /** The top spans of the latest runs, which name their agents. */
  private readonly runs = new Map<string, TailSpanFragment>();
  /** What has ended, so that a late copy of its start does not bring it back. */
  private readonly ended = new Map<string, true>();

  /** The latest moment that any span has named, by the servers' clock. */
  latest?: number;

  constructor(private readonly filters: TailFilters) {}

  add(span: TailSpanFragment) {
    if (!span.endedAt && (this.ended.has(span.id) || this.rows.get(span.id)?.span.endedAt)) return;
    this.latest = Math.max(this.latest ?? 0, Date.parse(span.endedAt ?? span.startedAt));
    if (span.endedAt) this.ended.set(span.id, true);
    if (!span.parentID) this.runs.set(span.runID, span);

    if (this.passes(span)) {
      this.rows.set(span.id, { span, start: instant(span.startedAt), agent: this.runs.get(span.runID)?.name });
    } else {
      this.rows.delete(span.id);
    }
    dropOldest(this.runs);
    dropOldest(this.ended);
    if (this.rows.size > 2 * mostKept) this.newestFirst();
  }

  private passes(span: TailSpanFragment): boolean {
    const { kind, status, name = '' } = this.filters;
    const isKind = kind === 'RUN' ? !span.parentID : !kind || span.kind === kind;
    return isKind && (!status || span.status === status) && span.name.toLowerCase().includes(name.toLowerCase());
  }

  /** Also forgets the rows that no longer fit. */
  newestFirst(): TailRow[] {
    const rows = [...this.rows.values()].sort((a, b) => b.start - a.start);
    for (const { span } of rows.splice(mostKept)) this.rows.delete(span.id);
    return rows;
  }
}
