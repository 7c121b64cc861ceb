import { SimpleGrid, Skeleton } from '@mantine/core';
import { IconChartBar } from '@tabler/icons-react';
import {
  type TimedUsageFragment,
  type UsageDimension,
  type UsageFragment,
  type UsageInterval,
  UsageReportDocument,
} from '@/api/generated';
import { useData } from '@/api/useData';
import { AgentFilter, PeriodFilter } from '@/features/runs/filters';
import { t } from '@/i18n';
import { chosenDays } from '@/lib/days';
import { formatCost, formatCount, formatDuration } from '@/lib/format';
import { onDemand } from '@/lib/onDemand';
import { useNow } from '@/lib/useNow';
import { useParameters } from '@/lib/useParameters';
import { type Column, DataTable } from '@/ui/DataTable';
import { ChoiceFilter, Filters, named } from '@/ui/filters';
import { Page, Section } from '@/ui/Page';
import { Stat, Stats } from '@/ui/Stat';
import { Empty, Loaded, Nothing } from '@/ui/states';
import { intervalMs } from './intervals';
import { useApplicationNames, useIsOperator } from './viewer';

const UsageChart = onDemand(() => import('./UsageChart'), <Skeleton h={180} />);

type Group = Lowercase<UsageDimension>;

const groups: Record<Group, string> = {
  agent: t('Agent'),
  application: t('Application'),
  model: t('Model'),
  tenant: t('Tenant'),
};
const periods = { day: t('Last 24 hours'), week: t('Last 7 days'), quarter: t('Last 90 days') };
const daysOf: Record<string, number> = { day: 1, week: 7, quarter: 90 };

const mostDaysDrawn = 1000;

const tokensOf = (row: UsageFragment) => row.inputTokens + row.outputTokens;
// The last split's rows stay while the next loads, so a key must not depend on the split.
const keyOf = (row: UsageFragment) => [row.tenant, row.application, row.agent, row.model].join('/');
const duration = (ms: number | null) => (ms === null ? '' : formatDuration(ms));

function columnsFor(group: Group): Column<TimedUsageFragment>[] {
  return [
    { title: groups[group], cell: (row) => row[group], fit: 'text' },
    { title: group === 'model' ? t('Calls') : t('Runs'), cell: (row) => formatCount(row.count), fit: 'number' },
    { title: t('Failed'), cell: (row) => formatCount(row.errors), fit: 'number' },
    { title: t('Tokens in'), cell: (row) => formatCount(row.inputTokens), fit: 'number' },
    { title: t('Tokens out'), cell: (row) => formatCount(row.outputTokens), fit: 'number' },
    { title: t('Median'), cell: (row) => duration(row.medianMs), fit: 'number' },
    { title: 'p95', cell: (row) => duration(row.p95Ms), fit: 'number' },
    { title: t('Cost'), cell: (row) => formatCost(row.cost), fit: 'number' },
  ];
}

export default function UsagePage() {
  const [parameters] = useParameters();
  const { period = '', by = '', agent = '', application = '' } = parameters;
  const operator = useIsOperator();
  const now = useNow(60_000);
  const days = daysOf[period] ?? 30;
  const interval: UsageInterval = days === 1 ? 'HOUR' : 'DAY';
  const group = (by in groups ? by : 'agent') as Group;
  // Whole hours keep the query the same from one minute to the next.
  const end = Math.ceil(now / intervalMs.HOUR) * intervalMs.HOUR;
  const { to, from = new Date((to ? Date.parse(to) : end) - days * intervalMs.DAY).toISOString() } =
    chosenDays(parameters);
  // A year that is still being typed, such as 0002, would otherwise have the chart draw every day since.
  const last = Math.min(now, to ? Date.parse(to) - 1 : now);
  const span: [number, number] = [Math.max(Date.parse(from), last - mostDaysDrawn * intervalMs.DAY), last];
  const totals = { from, to, agent, application, allTenants: group === 'tenant' };
  const groupBy = [group.toUpperCase() as UsageDimension];
  const report = useData(
    {
      query: UsageReportDocument,
      variables: { totals, series: { ...totals, interval }, groups: { ...totals, groupBy } },
    },
    30_000,
  );

  return (
    <Page title={t('Usage')} description={t('Cost is in the currency of the prices that your Models declare.')}>
      <Filters names={['period', 'by', 'agent', 'application']}>
        <PeriodFilter choices={periods} unset={t('Last 30 days')} />
        <ChoiceFilter
          name="by"
          label={t('Split by')}
          choices={{ application: groups.application, model: groups.model, ...(operator && { tenant: groups.tenant }) }}
          unset={groups.agent}
        />
        <AgentFilter />
        <ChoiceFilter name="application" label={t('Application')} choices={named(useApplicationNames())} />
      </Filters>
      <Loaded from={report}>
        {({ totals: [total], series, groups: rows }) => {
          if (!total) return <Empty icon={IconChartBar} title={t('Nothing was used in this period')} />;
          const chart = { rows: series, interval, span };
          return (
            <>
              <Stats>
                <Stat label={t('Cost')} value={formatCost(total.cost)} />
                <Stat label={t('Tokens')} value={formatCount(tokensOf(total))} />
                <Stat label={t('Runs')} value={formatCount(total.count)} />
                <Stat label={t('Failed')} value={formatCount(total.errors)} bad={total.errors > 0} />
              </Stats>
              <SimpleGrid cols={{ base: 1, md: 2 }} spacing="lg">
                <Section title={t('Cost')}>
                  <UsageChart {...chart} label={t('Cost')} value={(row) => row.cost} format={formatCost} />
                </Section>
                <Section title={t('Tokens')}>
                  <UsageChart {...chart} label={t('Tokens')} value={tokensOf} format={formatCount} />
                </Section>
              </SimpleGrid>
              {rows.length > 0 ? (
                <DataTable label={t('Usage')} columns={columnsFor(group)} rows={rows} rowKey={keyOf} />
              ) : (
                <Nothing>{t('No model was called in this period.')}</Nothing>
              )}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
