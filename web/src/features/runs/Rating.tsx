import { ActionIcon, Group, Text } from '@mantine/core';
import { IconThumbDown, IconThumbUp } from '@tabler/icons-react';
import { useMutation } from 'urql';
import { errorMessage } from '@/api/client';
import { RateRunDocument } from '@/api/generated';
import { useCan } from '@/features/access/session';
import { t } from '@/i18n';
import { goodRating } from './where';

const choices = [
  { score: 1, label: t('Good answer'), icon: IconThumbUp, color: 'teal' },
  { score: 0, label: t('Bad answer'), icon: IconThumbDown, color: 'red' },
];

/** Gives a run a rating, in the place of any that it has. */
export function Rating({ run: { id, rating } }: { run: { id: string; rating: number | null } }) {
  const [{ error }, rate] = useMutation(RateRunDocument);
  if (!useCan('run:write')) return null;
  return (
    <Group gap={2} role="group" aria-label={t('Rating')}>
      {error && (
        <Text role="alert" size="xs" c="var(--mantine-color-red-text)">
          {errorMessage(error)}
        </Text>
      )}
      {choices.map(({ score, label, icon: Picture, color }) => {
        const chosen = rating !== null && rating >= goodRating === score >= goodRating;
        return (
          <ActionIcon
            key={score}
            size={20}
            variant={chosen ? 'light' : 'subtle'}
            color={chosen ? color : 'gray'}
            aria-label={label}
            aria-pressed={chosen}
            title={label}
            onClick={() => void rate({ id, score })}
          >
            <Picture size={15} />
          </ActionIcon>
        );
      })}
    </Group>
  );
}
