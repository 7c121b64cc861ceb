import { Badge, Group, Loader, Paper, Stack, Text } from '@mantine/core';
import type { ProdMoveFragment, ReviewRowFragment, ReviewStatus } from '@/api/generated';
import { subjectOf } from '@/features/definitions/kinds';
import { t } from '@/i18n';

export const openStatuses: ReviewStatus[] = ['TESTING', 'FAILED', 'PENDING', 'APPROVED'];
export const closedStatuses: ReviewStatus[] = ['PROMOTED', 'ROLLED_BACK', 'REJECTED', 'SUPERSEDED'];

const looks: Record<ReviewStatus, { color: string; label: string }> = {
  TESTING: { color: 'blue', label: t('Testing') },
  FAILED: { color: 'red', label: t('Gate failed') },
  PENDING: { color: 'yellow', label: t('Needs approval') },
  APPROVED: { color: 'indigo', label: t('Approved') },
  REJECTED: { color: 'gray', label: t('Rejected') },
  PROMOTED: { color: 'teal', label: t('Promoted') },
  ROLLED_BACK: { color: 'red', label: t('Rolled back') },
  SUPERSEDED: { color: 'gray', label: t('Superseded') },
};

export function ReviewBadge({ status, size }: { status: ReviewStatus; size?: 'sm' }) {
  const { color, label } = looks[status];
  return (
    <Badge color={color} size={size} leftSection={status === 'TESTING' && <Loader size={11} color={color} />}>
      {label}
    </Badge>
  );
}

/** Items come after what they depend on, so the last say most. */
export function reviewTitle({ items }: Pick<ReviewRowFragment, 'items'>): string {
  const names = items
    .toReversed()
    .slice(0, 2)
    .map(({ name, after }) => `${name} v${after.number}`);
  return names.join(', ') + (items.length > 2 ? ` +${items.length - 2}` : '');
}

export function moveText({ from, to }: Pick<ProdMoveFragment, 'from' | 'to'>): string {
  if (!from) return t('v{number} (new)', { number: String(to) });
  return to ? `v${from} → v${to}` : t('v{number} (withdrawn)', { number: String(from) });
}

/** How production's versions move. */
export function Moves({ moves }: { moves: ProdMoveFragment[] }) {
  return (
    <Paper withBorder px="sm" py="xs">
      <Stack gap={4}>
        {moves.map((move) => (
          <Group key={subjectOf(move)} justify="space-between" gap="xs">
            <Text size="sm" fw={550}>
              {subjectOf(move)}
            </Text>
            <Text size="sm">{moveText(move)}</Text>
          </Group>
        ))}
      </Stack>
    </Paper>
  );
}
