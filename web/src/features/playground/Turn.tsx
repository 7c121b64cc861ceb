import { Anchor, Badge, Group, Stack, Text } from '@mantine/core';
import { Fragment, useEffect } from 'react';
import { Link } from 'react-router';
import type { TurnFragment } from '@/api/generated';
import { WaitCard } from '@/features/inbox/WaitCard';
import { WaitOutcome } from '@/features/inbox/WaitOutcome';
import { Citations } from '@/features/knowledge/Citations';
import { CancelButton } from '@/features/runs/CancelButton';
import { Rating } from '@/features/runs/Rating';
import { waitKey } from '@/features/trace/progress';
import { anyScripted } from '@/features/trace/spans';
import { useProgress } from '@/features/trace/useProgress';
import { t } from '@/i18n';
import { Images } from '@/ui/Images';
import { Failure } from '@/ui/states';
import { ScriptedBadge, StatusBadge, StatusIcon } from '@/ui/status';
import { Elapsed } from '@/ui/Time';
import { Prose } from '@/ui/Prose';
import classes from './playground.module.css';

function Bubble({ value, images }: { value: unknown; images?: string[] }) {
  return (
    <div className={classes.bubble}>
      <Images sources={images} height={160} />
      <Prose value={value} />
    </div>
  );
}

/** One run of a conversation: what the user said, what the agent did, and its reply. */
export function Turn({ run, refresh }: { run: TurnFragment; refresh: () => void }) {
  const progress = useProgress(run.id);
  const { end, reply } = progress;
  const spans = [...progress.spans.values()];
  const toolCalls = spans.filter((span) => span.kind === 'TOOL');
  const settled = run.waits?.filter((wait) => wait.status !== 'PENDING').toSorted((a, b) => a.id.localeCompare(b.id));

  const milestone = run.endedAt ? '' : waitKey(progress);
  useEffect(() => {
    if (milestone) refresh();
  }, [milestone, refresh]);

  return (
    <Stack gap="sm">
      <Bubble value={run.input} images={run.images} />
      {toolCalls.length > 0 && (
        <Group gap={6}>
          {toolCalls.map((span) => (
            <Badge
              key={span.id}
              component={Link}
              to={`/runs/${run.id}?span=${span.id}`}
              variant="default"
              leftSection={<StatusIcon status={span.status} size={13} />}
              style={{ cursor: 'pointer' }}
            >
              {span.name}
            </Badge>
          ))}
        </Group>
      )}
      {settled?.map((wait) => (
        <Fragment key={wait.id}>
          <Group gap="xs">
            <Prose value={wait.message} />
            {(wait.kind !== 'ASK' || wait.status !== 'ANSWERED') && <WaitOutcome status={wait.status} />}
          </Group>
          {wait.kind === 'ASK' && wait.status === 'ANSWERED' && <Bubble value={wait.answer} />}
        </Fragment>
      ))}
      {end?.output != null ? <Prose value={end.output} /> : reply && <Prose value={reply} />}
      {run.endedAt && spans.some((span) => span.kind === 'RETRIEVAL') && <Citations runID={run.id} />}
      {run.status === 'FAILED' && end?.error && <Failure error={end.error} />}
      {run.waitingFor.map((wait) => (
        <WaitCard key={wait.id} wait={wait} />
      ))}
      <Group gap="xs">
        <StatusBadge status={run.status} />
        {anyScripted(spans) && <ScriptedBadge />}
        {progress.reconnecting && <Badge color="yellow">{t('Reconnecting…')}</Badge>}
        <Text size="xs" c="dimmed">
          <Elapsed from={run.createdAt} to={run.endedAt} />
        </Text>
        <Anchor component={Link} to={`/runs/${run.id}`} size="xs" mr="auto">
          {t('Open trace')}
        </Anchor>
        {run.endedAt ? <Rating run={run} /> : <CancelButton runID={run.id} />}
      </Group>
    </Stack>
  );
}
