import { Alert, Group, Paper, Progress, SimpleGrid, Stack, Text } from '@mantine/core';
import type { RolloutFragment } from '@/api/generated';
import { t } from '@/i18n';
import { Section } from '@/ui/Page';
import { Time } from '@/ui/Time';
import { Keyed } from './Comparison';
import { armNames, arms, isOpen, rolloutStatuses } from './names';
import { verdict } from './wording';

export function Verdict({ rollout }: { rollout: RolloutFragment }) {
  const automatic = rollout.events.at(-1)?.metric;
  return (
    <Alert role="status" aria-label={t('Verdict')} p="sm" color={rolloutStatuses[rollout.status].color}>
      {automatic && (
        <Text size="sm" fw={650}>
          {t('Rolled back automatically')}
        </Text>
      )}
      {verdict(rollout)}
      {isOpen(rollout) && rollout.progress.tooFewUnits && (
        <Text size="sm" mt={4}>
          {t('The canary has met too few units to judge anything but a version that plainly fails.')}
        </Text>
      )}
    </Alert>
  );
}

export function Standing({ rollout }: { rollout: RolloutFragment }) {
  const { share, comparison, progress, policy } = rollout;
  const shares = { baseline: 100 - share, canary: share };
  return (
    <SimpleGrid cols={{ base: 1, lg: 2 }} spacing="sm">
      <Section title={t('Traffic')}>
        <Paper component={Stack} withBorder p="sm" gap="xs" flex={1} fz="sm">
          <Progress.Root size="lg" aria-hidden>
            {armNames.map((arm) => (
              <Progress.Section key={arm} value={shares[arm]} color={arms[arm].color} withAria={false} />
            ))}
          </Progress.Root>
          <Group justify="space-between">
            {armNames.map((arm) => (
              <div key={arm}>
                <Keyed color={arms[arm].color} label={`${arms[arm].label} ${shares[arm]}%`} />
                <Text size="xs" c="dimmed">
                  {t('Runs: {runs} · Units: {units}', { runs: comparison[arm].runs, units: comparison[arm].units })}
                </Text>
              </div>
            ))}
          </Group>
        </Paper>
      </Section>
      <Section title={t('Stage {number} of {count}', { number: progress.stage + 1, count: policy.stages.length })}>
        <Paper component={Stack} withBorder p="sm" gap="xs" flex={1} fz="sm">
          <Progress
            size="lg"
            color={arms.canary.color}
            aria-label={t('Sample')}
            value={Math.min(100, (100 * progress.servedUnits) / progress.goalUnits)}
          />
          <div>
            {t('The canary has served {served} of {goal} units.', {
              served: progress.servedUnits,
              goal: progress.goalUnits,
            })}
            {isOpen(rollout) && (
              <Text size="xs" c="dimmed">
                {t('Earliest end:')} <Time at={progress.endsAt} />
              </Text>
            )}
          </div>
        </Paper>
      </Section>
    </SimpleGrid>
  );
}
