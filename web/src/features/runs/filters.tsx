import { Button } from '@mantine/core';
import { IconX } from '@tabler/icons-react';
import { ApplicationNamesDocument } from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { useAgentNames } from '@/features/agents/useAgentNames';
import { language, t } from '@/i18n';
import { useParameters } from '@/lib/useParameters';
import { ChoiceFilter, named, TextFilter } from '@/ui/filters';

export function AgentFilter() {
  return <ChoiceFilter name="agent" label={t('Agent')} choices={named(useAgentNames())} />;
}

export function ApplicationFilter() {
  const applications = nodesOf(useData({ query: ApplicationNamesDocument }).data?.applications);
  const choices = Object.fromEntries(applications.map(({ id, name }) => [id, name]));
  return <ChoiceFilter name="application" label={t('Application')} choices={choices} />;
}

const recent = { hour: t('Last hour'), day: t('Last 24 hours'), week: t('Last 7 days') };

/** A period that ends now, or the days from one date to another. */
export function PeriodFilter({
  choices = recent,
  unset = t('Any time'),
}: {
  choices?: Record<string, string>;
  unset?: string;
}) {
  const [{ period }] = useParameters();
  return (
    <>
      <ChoiceFilter
        name="period"
        label={t('Period')}
        choices={{ ...choices, days: t('Between dates') }}
        unset={unset}
      />
      {period === 'days' && (
        <>
          <TextFilter name="firstDay" label={t('First day')} type="date" />
          <TextFilter name="lastDay" label={t('Last day')} type="date" />
        </>
      )}
    </>
  );
}

const moments = new Intl.DateTimeFormat(language, { dateStyle: 'medium', timeStyle: 'short' });

/** The stretch of time that a link from a chart names. Pressing it lifts the filter. */
export function IntervalFilter() {
  const [{ from = '', to = from }, change] = useParameters();
  const [start, end] = [Date.parse(from), Date.parse(to)];
  return (
    <Button
      variant="light"
      size="xs"
      rightSection={<IconX size={14} />}
      onClick={() => change({ from: null, to: null, after: null, before: null })}
    >
      {Number.isNaN(start + end) ? from : moments.formatRange(start, end)}
    </Button>
  );
}
