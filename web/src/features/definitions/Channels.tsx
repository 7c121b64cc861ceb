import { Badge, Box, Button, Group, Paper, SimpleGrid, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { type DefinitionFragment, ReviewsDocument } from '@/api/generated';
import { useData } from '@/api/useData';
import { openStatuses, ReviewBadge } from '@/features/reviews/parts';
import { RollbackButton } from '@/features/reviews/RollbackButton';
import { SubmitButton } from '@/features/reviews/SubmitButton';
import { t } from '@/i18n';
import { RelativeTime } from '@/ui/Time';
import { versionOn } from './content';
import { subjectOf } from './kinds';
import { channelColors } from './parts';

/** The way to production: the version on each channel, and what moves it on or back. */
export function Channels({ definition, onMove }: { definition: DefinitionFragment; onMove: () => void }) {
  const subject = subjectOf(definition);
  const variables = { subject, statuses: openStatuses, first: 1 };
  const review = useData({ query: ReviewsDocument, variables }, 3000).data?.reviews[0];
  const [dev, prod] = [versionOn(definition, 'dev'), versionOn(definition, 'prod')];
  const underReview = review?.items.some((item) => subjectOf(item) === subject && item.after.number === dev?.number);

  return (
    <SimpleGrid cols={{ base: 1, md: 3 }} spacing="sm">
      <Channel name="dev" definition={definition} absent={t('None')}>
        {dev?.id !== prod?.id && !underReview && <SubmitButton subject={subject} />}
      </Channel>
      <Channel name="test" definition={definition} absent={t('No version has passed its cases yet.')}>
        {review && (
          <Button
            component={Link}
            to={`/reviews/${review.id}`}
            variant="default"
            size="xs"
            rightSection={<ReviewBadge status={review.status} size="sm" />}
          >
            {t('Open the review')}
          </Button>
        )}
      </Channel>
      <Channel name="prod" definition={definition} absent={t('Not released')}>
        {prod && <RollbackButton subject={subject} onDone={onMove} />}
      </Channel>
    </SimpleGrid>
  );
}

interface ChannelProps {
  name: string;
  definition: DefinitionFragment;
  absent: string;
  children: ReactNode;
}

function Channel({ name, definition, absent, children }: ChannelProps) {
  const version = versionOn(definition, name);
  return (
    <Paper component="section" aria-label={name} withBorder px="sm" py={{ base: 6, md: 'sm' }}>
      <Group justify="space-between" gap="xs" mih={30}>
        <Group gap="xs">
          <Badge color={channelColors[name]}>{name}</Badge>
          <Text fw={650} size="lg">
            {version ? `v${version.number}` : '–'}
          </Text>
        </Group>
        {children}
      </Group>
      <Box mt={{ md: 4 }} c="dimmed" fz="xs" style={{ overflowWrap: 'anywhere' }}>
        {version ? (
          <>
            {version.author} · <RelativeTime at={version.createdAt} />
          </>
        ) : (
          absent
        )}
      </Box>
    </Paper>
  );
}
