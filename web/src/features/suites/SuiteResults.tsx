import { Alert, Button, Group, Progress, SegmentedControl, Stack } from '@mantine/core';
import { IconDownload } from '@tabler/icons-react';
import { useMutation } from 'urql';
import { type CaseResultFragment, RerunSuiteDocument, SuiteDocument, type SuiteQuery } from '@/api/generated';
import { useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { t } from '@/i18n';
import { download } from '@/lib/download';
import { useParameters } from '@/lib/useParameters';
import { Nothing, Refusal } from '@/ui/states';
import { CaseTable } from './CaseTable';
import { againstSuite, answersDiffer } from './compare';
import { junit } from './junit';
import { SuiteTotals } from './SuiteTotals';

/** A suite, followed until its verdict stands. One that an outage hid may yet be rerun. */
export function useSuite(id: string | undefined) {
  const settled = ({ suite }: SuiteQuery) => suite.status !== 'RUNNING' && suite.summary.errors === 0;
  return useData({ query: SuiteDocument, variables: { id: id ?? '' }, pause: !id }, 1000, settled);
}

const views: Record<string, { label: string; shows: (result: CaseResultFragment) => boolean }> = {
  all: { label: t('All'), shows: () => true },
  failed: { label: t('Not passed'), shows: ({ status }) => status === 'FAILED' || status === 'ERROR' },
  different: { label: t('Different answers'), shows: answersDiffer },
};

interface Props {
  suite: SuiteQuery['suite'];
  /** Another suite, which stands in for production as the baseline. */
  pinned?: SuiteQuery['suite'];
}

export function SuiteResults({ suite, pinned }: Props) {
  const [{ show = 'all' }, change] = useParameters();
  const [rerunning, rerun] = useMutation(RerunSuiteDocument);
  const canRerun = useCan('release:write');
  const { summary } = suite;
  const backtest = suite.purpose === 'BACKTEST';
  const results = pinned ? againstSuite(suite.results, pinned.results) : suite.results;
  const shown = results.filter((result) => views[show]?.shows(result) ?? true);

  if (results.length === 0) {
    return <Nothing>{backtest ? t('There are no real runs to repeat yet.') : t('There was no case to run.')}</Nothing>;
  }
  return (
    <Stack gap="sm">
      {suite.status === 'RUNNING' ? (
        <Progress value={(100 * summary.done) / summary.total} aria-label={t('Progress')} animated />
      ) : (
        summary.errors > 0 && (
          <Alert color="yellow" p="sm">
            <Group justify="space-between" gap="xs">
              {t(
                'An outage hid {count} result. It is not a regression.|An outage hid {count} results. They are not regressions.',
                {
                  count: summary.errors,
                },
              )}
              {canRerun && (
                <Button
                  size="xs"
                  variant="default"
                  loading={rerunning.fetching}
                  onClick={() => void rerun({ id: suite.id })}
                >
                  {t('Run them again')}
                </Button>
              )}
            </Group>
          </Alert>
        )
      )}
      <Refusal error={rerunning.error} />
      <SuiteTotals results={results} />
      <Group justify="space-between" gap="xs">
        <SegmentedControl
          size="xs"
          w="fit-content"
          aria-label={t('View')}
          value={show}
          onChange={(next) => change({ show: next })}
          data={Object.entries(views).map(([value, { label }]) => ({ value, label }))}
        />
        <Button
          variant="default"
          size="xs"
          leftSection={<IconDownload size={15} />}
          disabled={suite.status === 'RUNNING'}
          onClick={() => download(`${suite.id}.xml`, junit(suite.results), 'application/xml')}
        >
          {t('JUnit report')}
        </Button>
      </Group>
      {shown.length > 0 ? (
        <CaseTable
          results={shown}
          backtest={backtest}
          baseline={pinned ? t('Baseline') : backtest ? t('Real run') : t('Production')}
        />
      ) : (
        <Nothing>{t('Nothing matches these filters')}</Nothing>
      )}
    </Stack>
  );
}
