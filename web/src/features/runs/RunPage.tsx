import { Badge, Button, Paper, Text } from '@mantine/core';
import { IconChecklist, IconMessageCircle } from '@tabler/icons-react';
import { useEffect, useMemo, useState } from 'react';
import { Link, useParams } from 'react-router';
import { type RunDetailFragment, RunDocument } from '@/api/generated';
import { useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { definitionPath } from '@/features/definitions/kinds';
import { isOver, waitKey } from '@/features/trace/progress';
import { anyScripted } from '@/features/trace/spans';
import { buildTree, type Tree } from '@/features/trace/tree';
import { useProgress } from '@/features/trace/useProgress';
import { useRecordedSpans } from '@/features/trace/useRecordedSpans';
import { t } from '@/i18n';
import { onDemand } from '@/lib/onDemand';
import { formatCost, formatCount } from '@/lib/format';
import { queryString, useParameters } from '@/lib/useParameters';
import { Opener } from '@/ui/Dialog';
import { Facts } from '@/ui/Facts';
import { Images } from '@/ui/Images';
import { PageHeader, Section } from '@/ui/Page';
import { Failure, Loaded, Placeholder } from '@/ui/states';
import { ScriptedBadge, StatusBadge } from '@/ui/status';
import { TextLink } from '@/ui/TextLink';
import { Elapsed, Time } from '@/ui/Time';
import { Prose } from '@/ui/Prose';
import { Copy } from '@/ui/Value';
import { CancelButton } from './CancelButton';
import { Neighbours } from './Neighbours';
import { origins } from './origins';
import { Rating } from './Rating';
import classes from './run.module.css';
import { TracePanes } from './TracePanes';
import { onlyRunFilters } from './where';

const WaitCard = onDemand(
  async () => ({ default: (await import('@/features/inbox/WaitCard')).WaitCard }),
  <Placeholder />,
);
const AddCaseDialog = onDemand(() => import('@/features/suites/AddCaseDialog'));

export default function RunPage() {
  const { id = '' } = useParams();
  const run = useData({ query: RunDocument, variables: { id } }, 3000, (data) => isOver(data.run.status));
  return <Loaded from={run}>{(data) => <RunView key={data.run.id} run={data.run} refresh={run.refresh} />}</Loaded>;
}

function RunView({ run, refresh }: { run: RunDetailFragment; refresh: () => void }) {
  const [parameters] = useParameters();
  // A skill's case runs with no agent around it.
  const ofAgent = run.version.definition.kind === 'Agent';
  const canStart = useCan('run:start') && ofAgent;
  const canEdit = useCan('definition:write') && ofAgent;

  // A run that was open at first sight is followed to its end. Any other is read in pages.
  const [followed] = useState(!isOver(run.status));
  const progress = useProgress(followed ? run.id : undefined);
  const recorded = useRecordedSpans(run.id, followed, (spans) =>
    // The span that a link names, or the cause of a failure, may come last.
    parameters.span ? !spans.some(({ id }) => id === parameters.span) : run.status === 'FAILED',
  );
  const tree = useMemo(
    () => buildTree(followed ? progress.spans.values() : recorded.spans),
    [followed, progress.spans, recorded.spans],
  );
  const scripted = useMemo(() => anyScripted(tree.nodes.map((node) => node.span)), [tree]);

  const milestone = waitKey(progress);
  useEffect(() => {
    if (milestone) refresh();
  }, [milestone, refresh]);

  const over = isOver(run.status);
  return (
    <div className={classes.page}>
      <PageHeader
        parent={{ label: t('Runs'), to: `/runs${queryString(onlyRunFilters(parameters))}` }}
        title={run.agent}
        badges={
          <>
            <span role="status" aria-label={t('Run status')} style={{ display: 'flex' }}>
              <StatusBadge status={run.status} />
            </span>
            {run.origin !== 'API' && <Badge color="gray">{origins[run.origin]}</Badge>}
            {scripted && <ScriptedBadge />}
            {progress.reconnecting && <Badge color="yellow">{t('Reconnecting…')}</Badge>}
          </>
        }
        actions={
          <>
            {!over && <CancelButton runID={run.id} />}
            {over && canEdit && (
              <Opener label={t('Turn into a case')} icon={<IconChecklist size={15} />}>
                {(close) => <AddCaseDialog runID={run.id} onClose={close} />}
              </Opener>
            )}
            {canStart && (
              <Button
                component={Link}
                to={`/playground${queryString({ agent: run.agent, version: String(run.version.number), user: run.user })}`}
                state={{ input: run.input }}
                variant="default"
                size="xs"
                leftSection={<IconMessageCircle size={15} />}
              >
                {t('Playground')}
              </Button>
            )}
            <Neighbours createdAt={run.createdAt} />
          </>
        }
      />
      <RunFacts run={run} tree={tree} />
      <div className={classes.exchange}>
        <Section title={t('Input')}>
          <Said value={run.input} images={run.images} />
        </Section>
        <Section title={t('Reply')} aside={over && <Rating run={run} />}>
          {run.error && run.status === 'FAILED' ? (
            <Failure error={run.error} />
          ) : (
            <Said value={over ? run.output : progress.reply} absent={over ? t('None') : t('Nothing yet')} />
          )}
        </Section>
      </div>
      {run.waitingFor.map((wait) => (
        <WaitCard key={wait.id} wait={wait} />
      ))}
      <TracePanes run={run} tree={tree} recorded={followed ? undefined : recorded} />
    </div>
  );
}

function Said({ value, images, absent = t('None') }: { value: unknown; images?: string[]; absent?: string }) {
  return (
    <Paper withBorder px="sm" py="xs" flex={1} className={classes.said} tabIndex={0}>
      {value == null || value === '' ? (
        <Text size="sm" c="dimmed">
          {absent}
        </Text>
      ) : (
        <Prose value={value} />
      )}
      <Images sources={images} height={72} />
    </Paper>
  );
}

function RunFacts({ run, tree }: { run: RunDetailFragment; tree: Tree }) {
  const root = tree.nodes[0];
  const link = (to: string, label: string) => <TextLink to={to}>{label}</TextLink>;
  const version = [`v${run.version.number}`, run.channel].filter(Boolean).join(' · ');
  return (
    <Facts
      facts={[
        [t('Started'), <Time at={run.createdAt} />],
        [t('Duration'), <Elapsed from={run.createdAt} to={run.endedAt} />],
        // The run's own totals lag behind its spans until it ends.
        [t('Tokens'), formatCount(Math.max(run.inputTokens + run.outputTokens, root?.tokens ?? 0))],
        [t('Cost'), formatCost(Math.max(run.cost, root?.cost ?? 0))],
        [t('Version'), link(definitionPath(run.version.definition, { version: String(run.version.number) }), version)],
        [t('Application'), run.application.name],
        [t('User'), run.user && link(`/runs${queryString({ user: run.user })}`, run.user)],
        [t('Conversation'), run.conversationID && link(`/runs?conversation=${run.conversationID}`, t('All turns'))],
        [
          t('Rollout'),
          run.rolloutID && link(`/rollouts/${run.rolloutID}`, run.arm === 'CANARY' ? t('Canary') : t('Production')),
        ],
        [t('Rating'), run.rating],
        [t('Replay of'), run.replayOfID && link(`/runs/${run.replayOfID}`, t('Original run'))],
        [
          t('ID'),
          <Text span size="xs" ff="monospace" lh="22px" style={{ display: 'flex', gap: 4 }}>
            {run.id}
            <Copy text={run.id} />
          </Text>,
        ],
      ]}
    />
  );
}
