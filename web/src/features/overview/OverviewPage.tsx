import { SegmentedControl, SimpleGrid } from '@mantine/core';
import { useDocumentVisibility } from '@mantine/hooks';
import { FirstStepsDocument, OverviewUsageDocument, type OverviewUsageFragment } from '@/api/generated';
import { useData } from '@/api/useData';
import { periodStart } from '@/features/runs/where';
import { t } from '@/i18n';
import { formatCost, formatCount, formatDuration, formatPercent } from '@/lib/format';
import { useNow } from '@/lib/useNow';
import { type Parameters, queryString, useParameters } from '@/lib/useParameters';
import { type Column, DataTable } from '@/ui/DataTable';
import { Page, Section } from '@/ui/Page';
import { Stat, Stats } from '@/ui/Stat';
import { Loaded } from '@/ui/states';
import { TextLink } from '@/ui/TextLink';
import { Bars } from './Bars';
import { FirstSteps } from './FirstSteps';
import { fillIntervals } from './intervals';
import { Troubles } from './Troubles';
import { Underway } from './Underway';

const hour = 3_600_000;
const mostAgents = 12;
const periods = [
  { value: 'day', label: t('Last 24 hours') },
  { value: 'week', label: t('Last 7 days') },
];

export default function OverviewPage() {
  const progress = useData({ query: FirstStepsDocument }, 3000, ({ runs }) => Boolean(runs.edges?.length));
  return (
    <Loaded from={progress}>
      {(data) =>
        data.runs.edges?.length ? (
          <Overview />
        ) : (
          <Page title={t('Welcome to Plinth')} description={t('Three steps lead to your first run.')}>
            <FirstSteps {...data} onStep={progress.refresh} />
          </Page>
        )
      }
    </Loaded>
  );
}

const duration = (ms: number | null | undefined) => (ms == null ? '–' : formatDuration(ms));

function Overview() {
  const [parameters, change] = useParameters();
  const period = parameters.period === 'week' ? 'week' : 'day';
  return (
    <Page
      title={t('Overview')}
      actions={
        <SegmentedControl
          size="xs"
          aria-label={t('Period')}
          data={periods}
          value={period}
          onChange={(next) => change({ period: next })}
        />
      }
    >
      <Figures key={period} period={period} />
    </Page>
  );
}

function Figures({ period }: { period: 'day' | 'week' }) {
  const pause = useDocumentVisibility() === 'hidden';
  const now = useNow(60_000);
  const from = periodStart(period, now) ?? '';
  const interval = period === 'week' ? 'DAY' : 'HOUR';
  // `from` moves once a minute, which renews the figures.
  const usage = useData({ query: OverviewUsageDocument, variables: { from, interval }, pause });
  const runs = (filters: Parameters = {}) => `/runs${queryString({ period, ...filters })}`;

  const columns: Column<OverviewUsageFragment>[] = [
    { title: t('Agent'), cell: ({ agent }) => agent },
    { title: t('Runs'), fit: 'number', cell: ({ count }) => formatCount(count) },
    {
      title: t('Failed'),
      fit: 'number',
      cell: ({ agent, errors }) =>
        errors > 0 ? <TextLink to={runs({ agent: agent ?? '', status: 'FAILED' })}>{formatCount(errors)}</TextLink> : 0,
    },
    { title: t('Median duration'), fit: 'number', cell: ({ medianMs }) => duration(medianMs) },
    { title: 'p95', fit: 'number', cell: ({ p95Ms }) => duration(p95Ms) },
    { title: t('Tokens'), fit: 'number', cell: (row) => formatCount(row.inputTokens + row.outputTokens) },
    { title: t('Cost'), fit: 'number', cell: ({ cost }) => formatCost(cost) },
  ];

  return (
    <>
      <Loaded from={usage}>{({ totals }) => <Totals totals={totals[0]} runs={runs} />}</Loaded>
      <SimpleGrid cols={{ base: 1, md: 2 }} spacing="sm" verticalSpacing="lg">
        <Troubles from={from} pause={pause} agents={usage.data?.agents ?? []} runs={runs} />
        <Underway />
      </SimpleGrid>
      {usage.data && usage.data.agents.length > 0 && (
        <>
          <Charts
            intervals={fillIntervals(
              usage.data.intervals,
              interval === 'DAY' ? 24 * hour : hour,
              Date.parse(from),
              now,
            )}
          />
          <Section title={t('Agents, the costliest first')} aside={<TextLink to="/usage">{t('Usage')}</TextLink>}>
            <DataTable
              label={t('Agents')}
              columns={columns}
              rows={usage.data.agents.slice(0, mostAgents)}
              rowKey={({ agent }) => agent ?? ''}
              link={({ agent }) => runs({ agent: agent ?? '' })}
            />
          </Section>
        </>
      )}
    </>
  );
}

function Totals({ totals, runs }: { totals?: OverviewUsageFragment; runs: (filters?: Parameters) => string }) {
  const { count = 0, errors = 0, cost = 0, inputTokens = 0, outputTokens = 0, medianMs, p95Ms } = totals ?? {};
  return (
    <Stats>
      <Stat label={t('Runs')} value={formatCount(count)} note={t('Tests and trials included')} to={runs()} />
      <Stat
        label={t('Failed')}
        value={formatCount(errors)}
        bad={errors > 0}
        note={count > 0 && t('{share} of runs', { share: formatPercent(errors / count) })}
        to={runs({ status: 'FAILED' })}
      />
      <Stat
        label={t('Median duration')}
        value={duration(medianMs)}
        note={`p95 ${duration(p95Ms)}`}
        to={runs({ status: 'SUCCEEDED' })}
      />
      <Stat
        label={t('Cost')}
        value={formatCost(cost)}
        note={t('{count} tokens', { count: inputTokens + outputTokens })}
        to={runs()}
      />
    </Stats>
  );
}

function Charts({ intervals }: { intervals: ReturnType<typeof fillIntervals<OverviewUsageFragment>> }) {
  return (
    <SimpleGrid cols={{ base: 1, md: 3 }} spacing="sm">
      <Bars
        title={t('Runs, with failures in red')}
        intervals={intervals}
        value={({ count }) => count}
        bad={({ errors }) => errors}
        format={formatCount}
      />
      <Bars
        title={t('Duration, p95')}
        intervals={intervals}
        value={({ p95Ms }) => p95Ms ?? 0}
        format={formatDuration}
      />
      <Bars title={t('Cost')} intervals={intervals} value={({ cost }) => cost} format={formatCost} />
    </SimpleGrid>
  );
}
