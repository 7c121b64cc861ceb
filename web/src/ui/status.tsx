import { Badge, Loader, Tooltip } from '@mantine/core';
import {
  IconBan,
  IconCircleCheck,
  IconCircleDashed,
  IconCircleX,
  IconClock,
  IconPlayerPause,
  IconScript,
} from '@tabler/icons-react';
import type { RunStatus, SpanStatus } from '@/api/generated';
import { t } from '@/i18n';

export type Status = RunStatus | SpanStatus;

export const statuses = {
  QUEUED: { label: t('Queued'), color: 'gray', icon: IconClock },
  RUNNING: { label: t('Running'), color: 'blue', icon: undefined },
  WAITING: { label: t('Waiting'), color: 'yellow', icon: IconPlayerPause },
  SUCCEEDED: { label: t('Succeeded'), color: 'teal', icon: IconCircleCheck },
  FAILED: { label: t('Failed'), color: 'red', icon: IconCircleX },
  SKIPPED: { label: t('Skipped'), color: 'gray', icon: IconCircleDashed },
  CANCELED: { label: t('Canceled'), color: 'gray', icon: IconBan },
} satisfies Record<Status, unknown>;

export function StatusIcon({ status, size = 15 }: { status: Status; size?: number }) {
  const { label, color, icon: Picture } = statuses[status];
  const named = { role: 'img', 'aria-label': label, size };
  if (!Picture) return <Loader {...named} color={color} flex="none" />;
  return <Picture {...named} color={`var(--mantine-color-${color}-text)`} />;
}

export function StatusBadge({ status }: { status: Status }) {
  const { label, color, icon: Picture } = statuses[status];
  return (
    <Badge color={color} leftSection={Picture ? <Picture size={13} /> : <Loader size={11} color={color} />}>
      {label}
    </Badge>
  );
}

const scriptedHint = t('A stand-in that follows a script, not a real model.');

export function ScriptedBadge({ size }: { size?: 'sm' }) {
  return (
    <Tooltip label={scriptedHint}>
      <Badge color="grape" size={size} leftSection={<IconScript size={12} />}>
        {t('Scripted')}
      </Badge>
    </Tooltip>
  );
}

/** The badge, where there is room for an icon only. */
export function ScriptedMark() {
  return (
    <IconScript
      role="img"
      aria-label={t('Scripted')}
      title={scriptedHint}
      size={15}
      color="var(--mantine-color-grape-text)"
    />
  );
}
