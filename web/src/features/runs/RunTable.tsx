import { Text } from '@mantine/core';
import type { RunRowFragment } from '@/api/generated';
import { t } from '@/i18n';
import { formatCost, formatCount } from '@/lib/format';
import { summarize } from '@/lib/json';
import { type Column, DataTable } from '@/ui/DataTable';
import { StatusBadge } from '@/ui/status';
import { Elapsed, RelativeTime } from '@/ui/Time';
import { origins } from './origins';

function Outcome({ run }: { run: RunRowFragment }) {
  if (run.status !== 'FAILED' || !run.error) return summarize(run.output);
  return (
    <Text span inherit c="var(--mantine-color-red-text)">
      {run.error.code}: {run.error.message}
    </Text>
  );
}

const columns: Column<RunRowFragment>[] = [
  { title: t('Agent'), cell: (run) => run.agent },
  { title: t('Status'), cell: (run) => <StatusBadge status={run.status} /> },
  { title: t('Input'), fit: 'text', cell: (run) => summarize(run.input) },
  { title: t('Output'), fit: 'text', cell: (run) => <Outcome run={run} /> },
  { title: t('User'), cell: (run) => run.user },
  { title: t('Origin'), cell: (run) => origins[run.origin] },
  { title: t('Started'), cell: (run) => <RelativeTime at={run.createdAt} /> },
  { title: t('Duration'), fit: 'number', cell: (run) => <Elapsed from={run.createdAt} to={run.endedAt} /> },
  { title: t('Tokens'), fit: 'number', cell: (run) => formatCount(run.inputTokens + run.outputTokens) },
  { title: t('Cost'), fit: 'number', cell: (run) => formatCost(run.cost) },
];

export function RunTable({ runs, search }: { runs: RunRowFragment[]; search: string }) {
  return (
    <DataTable
      label={t('Runs')}
      columns={columns}
      rows={runs}
      rowKey={(run) => run.id}
      link={(run) => `/runs/${run.id}${search}`}
    />
  );
}
