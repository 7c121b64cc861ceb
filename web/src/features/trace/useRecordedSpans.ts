import { useMemo, useState } from 'react';
import { type SpanFragment, SpanPageDocument } from '@/api/generated';
import { useData } from '@/api/useData';
import { readOutline } from './spans';

const pageSize = 10_000;

/** The spans of a run that has ended, a page at a time. Pages follow by themselves while `needMore` says so. */
export function useRecordedSpans(runID: string, pause: boolean, needMore: (spans: SpanFragment[]) => boolean) {
  const [earlier, setEarlier] = useState<SpanFragment[]>([]);
  const offset = earlier.length;
  const page = useData({
    query: SpanPageDocument,
    variables: { runID, first: pageSize, offset },
    requestPolicy: 'cache-first',
    pause,
  });
  // While a page loads, `data` is still the page before it.
  const latest = page.fetching ? undefined : page.data?.run.spanOutline;
  const total = page.data?.run.spanCount ?? 0;
  const spans = useMemo(() => earlier.concat(readOutline(latest ?? [])), [earlier, latest]);
  if (spans.length > offset && spans.length < total && needMore(spans)) setEarlier(spans);

  return { page, spans, total, loadMore: () => setEarlier(spans) };
}
