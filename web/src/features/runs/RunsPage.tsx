import { Button } from '@mantine/core';
import { IconActivity, IconFilterOff } from '@tabler/icons-react';
import { Link } from 'react-router';
import { RunListDocument } from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { t } from '@/i18n';
import { useNow } from '@/lib/useNow';
import { queryString, useParameters } from '@/lib/useParameters';
import { ChoiceFilter, Filters, Pager, SearchFilter, TextFilter, usePage } from '@/ui/filters';
import { Page } from '@/ui/Page';
import { Empty, Loaded } from '@/ui/states';
import { statuses } from '@/ui/status';
import { AgentFilter, ApplicationFilter, IntervalFilter, PeriodFilter } from './filters';
import { origins } from './origins';
import { RunTable } from './RunTable';
import { onlyRunFilters, runFilters, runsWhere } from './where';

const runStatuses = Object.fromEntries(
  Object.entries(statuses).flatMap(([status, { label }]) => (status === 'SKIPPED' ? [] : [[status, label]])),
);

export default function RunsPage() {
  const [parameters] = useParameters();
  const where = runsWhere(parameters, useNow(60_000));
  // A search for text may read every run, so it is not repeated.
  const every = parameters.text ? undefined : 2000;
  const list = useData({ query: RunListDocument, variables: { where, ...usePage() } }, every);
  const search = queryString(onlyRunFilters(parameters));

  return (
    <Page title={t('Runs')} actions={<SearchFilter name="text" label={t('Search inputs and outputs')} />}>
      <Filters names={runFilters}>
        <AgentFilter />
        <ChoiceFilter name="status" label={t('Status')} choices={runStatuses} />
        <ChoiceFilter name="origin" label={t('Origin')} choices={origins} />
        <ApplicationFilter />
        <TextFilter name="user" label={t('User')} />
        <TextFilter name="version" label={t('Version')} />
        <TextFilter name="tool" label={t('Tool')} />
        <TextFilter name="error" label={t('Error code')} />
        <ChoiceFilter name="rating" label={t('Rating')} choices={{ good: t('Good answer'), bad: t('Bad answer') }} />
        {parameters.from ? <IntervalFilter /> : <PeriodFilter />}
        {parameters.conversation && <TextFilter name="conversation" label={t('Conversation')} />}
      </Filters>
      <Loaded from={list}>
        {({ runs }) => (
          <>
            {runs.edges?.length ? (
              <RunTable runs={nodesOf(runs)} search={search} />
            ) : (
              <NoRuns filtered={search !== ''} />
            )}
            <Pager page={runs.pageInfo} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function NoRuns({ filtered }: { filtered: boolean }) {
  const canStart = useCan('run:start');
  if (filtered) return <Empty icon={IconFilterOff} title={t('No run matches these filters')} />;
  return (
    <Empty
      icon={IconActivity}
      title={t('No runs yet')}
      hint={t('Each run of an agent appears here as it starts, with its whole trace.')}
    >
      {canStart && (
        <Button component={Link} to="/playground">
          {t('Start the first run')}
        </Button>
      )}
    </Empty>
  );
}
