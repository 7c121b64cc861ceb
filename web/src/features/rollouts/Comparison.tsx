import { Box, ColorSwatch, Group, Paper, SegmentedControl, SimpleGrid, Skeleton, Text } from '@mantine/core';
import type { RolloutComparisonFragment, RolloutEstimateFragment, RolloutFragment } from '@/api/generated';
import { t } from '@/i18n';
import { onDemand } from '@/lib/onDemand';
import { formatCost, formatCount, formatDuration } from '@/lib/format';
import { useParameters } from '@/lib/useParameters';
import { type Column, DataTable } from '@/ui/DataTable';
import { Section } from '@/ui/Page';
import { Nothing } from '@/ui/states';
import { direction, formatEvidence, type Measure, measures } from './measures';
import { armNames, arms, guarded } from './names';

const MeasureChart = onDemand(async () => ({ default: (await import('./charts')).MeasureChart }), <Skeleton h={150} />);
const EvidenceChart = onDemand(
  async () => ({ default: (await import('./charts')).EvidenceChart }),
  <Skeleton h={230} />,
);

interface Props {
  rollout: RolloutFragment;
  history: RolloutComparisonFragment[];
}

export function Keyed({ color, label }: { color: string; label: string }) {
  return (
    <Group gap={6} wrap="nowrap">
      <ColorSwatch color={color} size={9} withShadow={false} />
      {label}
    </Group>
  );
}

type Test = RolloutComparisonFragment['evidence'][number];

function cutoffOf({ metric, cutoff }: Test): string {
  if (!cutoff) return '';
  return ` > ${metric === 'SLOW_RUNS' ? formatDuration(cutoff) : formatCost(cutoff)}`;
}

export function Evidence({ rollout: { comparison, policy }, history }: Props) {
  const columns: Column<Test>[] = [
    {
      title: t('Guarded metric'),
      cell: (test) => <Keyed color={guarded[test.metric].color} label={guarded[test.metric].label + cutoffOf(test)} />,
    },
    { title: t('Production'), fit: 'number', cell: (test) => formatCount(test.baselineUnits) },
    { title: t('Canary'), fit: 'number', cell: (test) => formatCount(test.canaryUnits) },
    { title: t('If it were equal'), fit: 'number', cell: (test) => Math.abs(test.expectedUnits).toFixed(1) },
    {
      title: t('Evidence'),
      fit: 'number',
      cell: ({ value }) => (
        <Text span inherit {...(value >= policy.threshold && { c: 'var(--mantine-color-red-text)', fw: 650 })}>
          {formatEvidence(value)} / {policy.threshold}
        </Text>
      ),
    },
  ];
  return (
    <Section title={t('Evidence against the canary')}>
      <Text size="sm" c="dimmed">
        {t(
          'The counts are units with a bad outcome. Evidence grows when more of them met the canary than its share explains.',
        )}
      </Text>
      <SimpleGrid cols={{ base: 1, lg: 2 }} spacing="sm">
        <Paper withBorder p="xs" miw={0}>
          <EvidenceChart
            metrics={comparison.evidence.map((test) => test.metric)}
            threshold={policy.threshold}
            history={history}
          />
        </Paper>
        <Box miw={0}>
          <DataTable
            label={t('Evidence')}
            columns={columns}
            rows={comparison.evidence}
            rowKey={(test) => test.metric}
          />
        </Box>
      </SimpleGrid>
    </Section>
  );
}

function Figure({ measure: { format }, estimate }: { measure: Measure; estimate: RolloutEstimateFragment | null }) {
  if (!estimate) return '–';
  return (
    <span>
      <b>{format(estimate.value)}</b>{' '}
      <Text span size="xs" c="dimmed">
        {format(estimate.low)} – {format(estimate.high)} · n={formatCount(estimate.samples)}
      </Text>
    </span>
  );
}

export function Comparison({ rollout: { comparison }, history }: Props) {
  const [{ view = 'charts' }, change] = useParameters();
  // A measure that is absent or nil on both sides has nothing to draw. The table still lists it.
  const charted = measures.filter(({ key }) =>
    armNames.some((arm) => {
      const estimate = comparison[arm][key];
      return estimate && (estimate.value > 0 || !['tokens', 'cost', 'validatorFailures'].includes(key));
    }),
  );
  const columns: Column<Measure>[] = [
    { title: t('Metric'), cell: (measure) => measure.label },
    ...armNames.map((arm) => ({
      title: arms[arm].label,
      cell: (measure: Measure) => <Figure measure={measure} estimate={comparison[arm][measure.key]} />,
    })),
    { title: t('Direction'), cell: direction },
  ];
  return (
    <Section
      title={t('Both versions, with 95% intervals')}
      aside={
        <SegmentedControl
          size="xs"
          aria-label={t('View')}
          value={view}
          onChange={(next) => change({ view: next })}
          data={[
            { value: 'charts', label: t('Charts') },
            { value: 'table', label: t('Table') },
          ]}
        />
      }
    >
      {view === 'table' ? (
        <DataTable label={t('Both versions')} columns={columns} rows={measures} rowKey={(measure) => measure.key} />
      ) : charted.length === 0 ? (
        <Nothing>{t('No run has been scored yet.')}</Nothing>
      ) : (
        <SimpleGrid cols={{ base: 1, md: 2, lg: charted.length === 4 ? 2 : 3 }} spacing="sm">
          {charted.map((measure) => (
            <Paper key={measure.key} withBorder p="sm" fz="sm" miw={0}>
              <Group justify="space-between" mb={4}>
                <Text size="sm" fw={600}>
                  {measure.label}
                </Text>
                <Text size="xs" c="dimmed">
                  {direction(measure)}
                </Text>
              </Group>
              {armNames.map((arm) => (
                <Group key={arm} justify="space-between" gap={4}>
                  <Keyed {...arms[arm]} />
                  <Figure measure={measure} estimate={comparison[arm][measure.key]} />
                </Group>
              ))}

              <MeasureChart measure={measure} history={history} />
            </Paper>
          ))}
        </SimpleGrid>
      )}
    </Section>
  );
}
