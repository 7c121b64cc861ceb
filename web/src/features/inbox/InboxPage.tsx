import { Anchor, SegmentedControl, Stack } from '@mantine/core';
import { IconInbox } from '@tabler/icons-react';
import { Link } from 'react-router';
import { InboxDocument, type InboxItemFragment } from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { origins } from '@/features/runs/origins';
import { t } from '@/i18n';
import { summarize } from '@/lib/json';
import { useParameters } from '@/lib/useParameters';
import { type Column, DataTable } from '@/ui/DataTable';
import { Facts } from '@/ui/Facts';
import { Pager, usePage } from '@/ui/filters';
import { Page } from '@/ui/Page';
import { Empty, Loaded } from '@/ui/states';
import { RelativeTime } from '@/ui/Time';
import { WaitCard, waitKinds } from './WaitCard';
import { WaitOutcome } from './WaitOutcome';

const traceOf = (wait: InboxItemFragment) => `/runs/${wait.runID}?span=${wait.spanID}`;

export default function InboxPage() {
  const [{ view }, change] = useParameters();
  const settled = view === 'settled';
  return (
    <Page
      title={t('Inbox')}
      description={t('Runs that wait for a person: approvals, questions, and calls whose outcome is unknown.')}
      actions={
        <SegmentedControl
          size="xs"
          aria-label={t('View')}
          value={settled ? 'settled' : 'pending'}
          onChange={(next) => change({ view: next, after: null, before: null })}
          data={[
            { value: 'pending', label: t('Pending') },
            { value: 'settled', label: t('Settled') },
          ]}
        />
      }
    >
      <Waits key={String(settled)} settled={settled} />
    </Page>
  );
}

function Waits({ settled }: { settled: boolean }) {
  // Pending ones come oldest first, so that a new one never moves the button under a reviewer's pointer.
  const selection = settled
    ? ({ where: { statusNEQ: 'PENDING' }, direction: 'DESC' } as const)
    : ({ where: { status: 'PENDING' }, direction: 'ASC' } as const);
  const inbox = useData({ query: InboxDocument, variables: { ...selection, ...usePage() } }, 2000);

  return (
    <Loaded from={inbox}>
      {({ waits }) => {
        const items = nodesOf(waits);
        return (
          <Stack maw={settled || items.length === 0 ? undefined : 860}>
            {items.length === 0 ? (
              <Empty
                icon={IconInbox}
                title={settled ? t('Nothing has been settled yet') : t('Nothing waits for anyone')}
              />
            ) : settled ? (
              <DataTable
                label={t('Settled')}
                columns={columns}
                rows={items}
                rowKey={(wait) => wait.id}
                link={traceOf}
              />
            ) : (
              items.map((wait) => <WaitCard key={wait.id} wait={wait} context={<RunContext wait={wait} />} />)
            )}
            <Pager page={waits.pageInfo} />
          </Stack>
        );
      }}
    </Loaded>
  );
}

function RunContext({ wait }: { wait: InboxItemFragment }) {
  const { agent, user, origin, input } = wait.run;
  return (
    <Facts
      facts={[
        [t('Agent'), agent],
        [t('User'), user],
        [t('Origin'), origin !== 'API' && origins[origin]],
        [t('Input'), summarize(input)],
        [
          t('Trace'),
          <Anchor component={Link} to={traceOf(wait)} inherit>
            {t('Open trace')}
          </Anchor>,
        ],
      ]}
    />
  );
}

const columns: Column<InboxItemFragment>[] = [
  { title: t('Agent'), cell: (wait) => wait.run.agent },
  { title: t('Kind'), cell: (wait) => waitKinds[wait.kind] },
  { title: t('Request'), fit: 'text', cell: (wait) => wait.message },
  { title: t('Outcome'), cell: (wait) => <WaitOutcome status={wait.status} /> },
  { title: t('By'), cell: (wait) => wait.decidedBy },
  {
    title: t('Comment or answer'),
    fit: 'text',
    cell: (wait) => (wait.kind === 'ASK' ? summarize(wait.answer) : wait.comment),
  },
  { title: t('When'), cell: (wait) => <RelativeTime at={wait.decidedAt ?? wait.createdAt} /> },
];
