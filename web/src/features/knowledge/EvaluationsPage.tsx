import { Group, Text } from '@mantine/core';
import { IconChartBar } from '@tabler/icons-react';
import { type EvaluationFragment, EvaluationsDocument } from '@/api/generated';
import { useData } from '@/api/useData';
import { t } from '@/i18n';
import { formatDuration } from '@/lib/format';
import { type Column, DataTable } from '@/ui/DataTable';
import { Section } from '@/ui/Page';
import { Empty, Loaded } from '@/ui/states';
import { RelativeTime } from '@/ui/Time';
import { BaseFrame } from './BaseFrame';
import { EvaluateButton } from './EvaluateButton';
import { stageNames } from './Legs';
import { Warnings, WorkBadge } from './parts';
import { useBaseName } from './paths';

const columns: Column<EvaluationFragment['scores'][number]>[] = [
  { title: t('Search'), fit: 'text', cell: (score) => stageNames[score.stage] },
  { title: 'nDCG@10', fit: 'number', width: 110, cell: (score) => score.ndcgAt10.toFixed(3) },
  { title: 'hit@1', fit: 'number', width: 110, cell: (score) => score.hitAt1.toFixed(3) },
  { title: 'hit@5', fit: 'number', width: 110, cell: (score) => score.hitAt5.toFixed(3) },
  { title: 'p50', fit: 'number', width: 110, cell: (score) => formatDuration(score.medianMs) },
  { title: 'p95', fit: 'number', width: 110, cell: (score) => formatDuration(score.p95Ms) },
];

export default function EvaluationsPage() {
  const base = useBaseName();
  return (
    <BaseFrame tab="/evaluations" actions={<EvaluateButton base={base} />}>
      <Loaded from={useData({ query: EvaluationsDocument, variables: { base } }, 2000)}>
        {({ knowledgeBase: { evaluations } }) =>
          evaluations.length > 0 ? (
            evaluations.map((evaluation) => <Result key={evaluation.id} evaluation={evaluation} />)
          ) : (
            <Empty
              icon={IconChartBar}
              title={t('No evaluations yet')}
              hint={t('Measure these settings on a test collection in the BEIR layout.')}
            />
          )
        }
      </Loaded>
    </BaseFrame>
  );
}

function Result({ evaluation }: { evaluation: EvaluationFragment }) {
  const { name, documentCount, queryCount, createdAt, error, scores } = evaluation;
  return (
    <Section
      title={name}
      aside={
        <Group gap="xs">
          <Text size="xs" c="dimmed">
            {t('Documents: {documentCount} · Queries: {queryCount}', { documentCount, queryCount })} ·{' '}
            <RelativeTime at={createdAt} />
          </Text>
          <WorkBadge work={evaluation} />
        </Group>
      }
    >
      <Warnings notes={error ? [error] : []} />
      {scores.length > 0 && <DataTable label={name} columns={columns} rows={scores} rowKey={(score) => score.stage} />}
    </Section>
  );
}
