import { Badge, Group, Loader, Text } from '@mantine/core';
import type { SuitePurpose, SuiteRowFragment, Verdict } from '@/api/generated';
import { t } from '@/i18n';
import { formatPercent } from '@/lib/format';
import { type Column, DataTable } from '@/ui/DataTable';
import { RelativeTime } from '@/ui/Time';

export const purposes: Record<SuitePurpose, string> = {
  TEST: t('Test'),
  GATE: t('Gate'),
  BACKTEST: t('Backtest'),
  SCHEDULE: t('Scheduled'),
};

const verdicts: Record<Verdict, { color: string; label: string }> = {
  RUNNING: { color: 'blue', label: t('Running') },
  PASSED: { color: 'teal', label: t('Passed') },
  FAILED: { color: 'red', label: t('Failed') },
  ERROR: { color: 'yellow', label: t('Vendor outage') },
};

export function VerdictBadge({ verdict }: { verdict: Verdict }) {
  const { color, label } = verdicts[verdict];
  return (
    <Badge color={color} leftSection={verdict === 'RUNNING' && <Loader size={11} color={color} />}>
      {label}
    </Badge>
  );
}

/** Two runs of one version easily differ by this much. */
export const latencyNoiseMs = 250;

/** How a cost or a time moved from its baseline. Lower is better, and a small move is left grey. */
export function Delta({ from, to, noise = 0 }: { from: number | undefined; to: number; noise?: number }) {
  if (!from) return null;
  const share = to / from - 1;
  if (Math.abs(share) < 0.005) return null;
  const color =
    Math.abs(share) < 0.1 || Math.abs(to - from) < noise
      ? 'dimmed'
      : `var(--mantine-color-${share < 0 ? 'teal' : 'red'}-text)`;
  return (
    <Text span size="xs" c={color} ml={6} display="inline-block">
      {share < 0 ? '−' : '+'}
      {formatPercent(Math.abs(share))}
    </Text>
  );
}

export function Score({ suite: { status, summary } }: { suite: SuiteRowFragment }) {
  const { passed, failed, errors, done, total, regressed } = summary;
  return (
    <Group component="span" gap={6} wrap="nowrap">
      <VerdictBadge verdict={status} />
      {status === 'RUNNING' ? `${done}/${total}` : `${passed}/${passed + failed + errors}`}
      {regressed > 0 && <Badge color="red">{t('{count} regressed', { count: regressed })}</Badge>}
    </Group>
  );
}

export function suiteSubject({ subject, reviewSubjects }: SuiteRowFragment): string {
  const [first, ...others] = reviewSubjects.toSorted();
  return subject || (first ? first + (others.length > 0 ? ` +${others.length}` : '') : t('All of production'));
}

const columns: Column<SuiteRowFragment>[] = [
  { title: t('Kind'), cell: ({ purpose }) => purposes[purpose] },
  { title: t('Subject'), fit: 'text', cell: suiteSubject },
  { title: t('Result'), cell: (suite) => <Score suite={suite} /> },
  { title: t('Started by'), cell: ({ startedBy }) => startedBy },
  { title: t('Started'), cell: ({ createdAt }) => <RelativeTime at={createdAt} /> },
];

export function SuiteTable({ suites }: { suites: SuiteRowFragment[] }) {
  return (
    <DataTable
      label={t('Test runs')}
      columns={columns}
      rows={suites}
      rowKey={({ id }) => id}
      link={({ id }) => `/tests/${id}`}
    />
  );
}
