import { Badge, SimpleGrid, Text, Timeline } from '@mantine/core';
import { useParams } from 'react-router';
import { RolloutDocument, type RolloutEventKind, type RolloutFragment, type RolloutQuery } from '@/api/generated';
import { useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { t } from '@/i18n';
import { formatCost } from '@/lib/format';
import { Facts } from '@/ui/Facts';
import { type Column, DataTable } from '@/ui/DataTable';
import { Page, Section } from '@/ui/Page';
import { Loaded, Nothing } from '@/ui/states';
import { TextLink } from '@/ui/TextLink';
import { Elapsed, Time } from '@/ui/Time';
import { Comparison, Evidence } from './Comparison';
import { Controls } from './Controls';
import { formatWork } from './measures';
import { guarded, isOpen, RolloutBadge, units } from './names';
import { Standing, Verdict } from './Standing';
import { useLiveRollout } from './useLiveRollout';
import { eventText } from './wording';

export default function RolloutPage() {
  const { id = '' } = useParams();
  // Asking again thins the history out, as the server does.
  const stored = useData({ query: RolloutDocument, variables: { id } }, 15_000, (data) => !isOpen(data.rollout));
  return <Loaded from={stored}>{(data) => <RolloutView key={data.rollout.id} stored={data.rollout} />}</Loaded>;
}

function RolloutView({ stored }: { stored: RolloutQuery['rollout'] }) {
  const { rollout, history, reconnecting } = useLiveRollout(stored);
  const canSteer = useCan('release:write');
  const { policy } = rollout;
  return (
    <Page
      parent={{ label: t('Rollouts'), to: '/rollouts' }}
      title={rollout.subjects.join(', ')}
      badges={
        <>
          <RolloutBadge status={rollout.status} />
          {reconnecting && <Badge color="yellow">{t('Reconnecting…')}</Badge>}
        </>
      }
      actions={canSteer && isOpen(rollout) && <Controls rollout={rollout} />}
    >
      <Facts
        facts={[
          [t('Agents'), rollout.agents.join(', ')],
          [t('Stages'), [...policy.stages, 100].map((share) => `${share}%`).join(' → ')],
          [t('Unit'), units[policy.stickyBy]],
          [t('Promotion'), policy.manual ? t('By a person') : t('Automatic')],
          [t('Started'), <Time at={rollout.createdAt} />],
          [t('Duration'), rollout.endedAt && <Elapsed from={rollout.createdAt} to={rollout.endedAt} />],
          [t('Review'), <TextLink to={`/reviews/${rollout.reviewID}`}>{t('See what changes')}</TextLink>],
        ]}
      />
      <Verdict rollout={rollout} />
      <Standing rollout={rollout} />
      <Evidence rollout={rollout} history={history} />
      <Comparison rollout={rollout} history={history} />
      <SimpleGrid cols={{ base: 1, lg: 2 }} spacing="lg">
        <Events rollout={rollout} />
        <Section title={t('The canary’s worst runs')}>
          {rollout.worstRuns.length > 0 ? (
            <DataTable
              label={t('The canary’s worst runs')}
              columns={runColumns}
              rows={rollout.worstRuns}
              rowKey={(run) => run.runID + run.metric}
              link={(run) => `/runs/${run.runID}`}
            />
          ) : (
            <Nothing>{t('None')}</Nothing>
          )}
        </Section>
      </SimpleGrid>
    </Page>
  );
}

const runColumns: Column<RolloutFragment['worstRuns'][number]>[] = [
  { title: t('ID'), cell: (run) => `run_…${run.runID.slice(-8)}` },
  { title: t('Guarded metric'), cell: (run) => guarded[run.metric].label },
  { title: t('Duration'), fit: 'number', cell: (run) => formatWork(run.ms) },
  { title: t('Cost'), fit: 'number', cell: (run) => formatCost(run.cost) },
];

const eventNames: Record<RolloutEventKind, string> = {
  STARTED: t('Canary started'),
  ADVANCED: t('Next stage'),
  PAUSED: t('Paused'),
  RESUMED: t('Resumed'),
  PROMOTED: t('Promoted'),
  ROLLED_BACK: t('Rolled back'),
};

function Events({ rollout }: { rollout: RolloutFragment }) {
  return (
    <Section title={t('Timeline')}>
      <Timeline active={rollout.events.length} bulletSize={12} lineWidth={2} mt={6}>
        {rollout.events.map((event) => (
          <Timeline.Item key={event.at} title={`${eventNames[event.kind]} · ${event.share}%`} fz="sm">
            <Text size="xs" c="dimmed">
              <Time at={event.at} /> · {event.by === 'system' ? t('Automatic') : event.by}
            </Text>
            <Text size="sm">{eventText(event, rollout)}</Text>
          </Timeline.Item>
        ))}
      </Timeline>
    </Section>
  );
}
