import { Button, Group, SegmentedControl, Text } from '@mantine/core';
import { IconAlertTriangle, IconClock, IconRefresh } from '@tabler/icons-react';
import { useMemo, useState } from 'react';
import type { RunDetailFragment } from '@/api/generated';
import { useCan } from '@/features/access/session';
import { isOver } from '@/features/trace/progress';
import { SpanDetail } from '@/features/trace/SpanDetail';
import { errorSources, firstSelection, graphNodes, stepOf, type Tree, type TreeNode } from '@/features/trace/tree';
import type { useRecordedSpans } from '@/features/trace/useRecordedSpans';
import { Waterfall } from '@/features/trace/Waterfall';
import { t } from '@/i18n';
import { onDemand } from '@/lib/onDemand';
import { useParameters } from '@/lib/useParameters';
import { Empty, Loaded, Placeholder } from '@/ui/states';
import classes from './run.module.css';

const GraphView = onDemand(() => import('@/features/agents/GraphView'), <Placeholder />);
const ReplayDialog = onDemand(() => import('@/features/replay/ReplayDialog'));

interface Props {
  run: RunDetailFragment;
  tree: Tree;
  /** Absent while the spans come from the run's events. */
  recorded?: ReturnType<typeof useRecordedSpans>;
}

export function TracePanes({ run, tree, recorded }: Props) {
  const [{ span, view }, change] = useParameters();
  const [replayed, setReplayed] = useState<TreeNode>();
  const canReplay = useCan('run:start') && isOver(run.status);
  const errors = useMemo(() => errorSources(tree), [tree]);
  const nodeSpans = useMemo(() => graphNodes(tree), [tree]);

  const selected = tree.byID.get(span ?? '') ?? firstSelection(tree);
  if (!selected) {
    const nothing = (
      <Empty icon={IconClock} title={isOver(run.status) ? t('No step ran') : t('Waiting for the first step')} />
    );
    return recorded ? <Loaded from={recorded.page}>{() => nothing}</Loaded> : nothing;
  }

  const select = (id: string | undefined) => change({ span: id });
  const selectNextError = () => select(errors[(errors.indexOf(selected) + 1) % errors.length]?.span.id);
  const missing = recorded && (recorded.spans.length < recorded.total || recorded.page.error);

  return (
    <div className={classes.panes}>
      <div className={classes.overview}>
        <Group className={classes.toolbar} gap="xs">
          <SegmentedControl
            size="xs"
            aria-label={t('View')}
            value={view === 'graph' ? 'graph' : 'timeline'}
            onChange={(next) => change({ view: next })}
            data={[
              { value: 'timeline', label: t('Timeline') },
              { value: 'graph', label: t('Graph') },
            ]}
          />
          <Text size="xs" c="dimmed" ml="auto">
            {missing && recorded.total
              ? t('Showing {shown} of {total} spans', { shown: tree.nodes.length, total: recorded.total })
              : t('{count} span|{count} spans', { count: tree.nodes.length })}
          </Text>
          {missing && (
            <Button
              size="compact-xs"
              variant="default"
              loading={recorded.page.fetching}
              onClick={recorded.page.error ? recorded.page.refresh : recorded.loadMore}
            >
              {t('Load more')}
            </Button>
          )}
          {errors.length > 0 && (
            <Button
              size="compact-xs"
              variant="light"
              color="red"
              leftSection={<IconAlertTriangle size={13} />}
              onClick={selectNextError}
            >
              {t('{count} error|{count} errors', { count: errors.length })}
            </Button>
          )}
        </Group>
        {view === 'graph' ? (
          <GraphView nodes={run.graph} spans={nodeSpans} selectedID={selected.span.id} onSelect={select} />
        ) : (
          <Waterfall tree={tree} live={!isOver(run.status)} selected={selected} onSelect={select} />
        )}
      </div>
      <div className={classes.detail} key={selected.span.id}>
        <SpanDetail
          node={selected}
          actions={
            canReplay &&
            (!selected.parent || stepOf(selected)) && (
              <Button
                variant="default"
                size="xs"
                leftSection={<IconRefresh size={15} />}
                aria-haspopup="dialog"
                onClick={() => setReplayed(selected)}
              >
                {t('Replay')}
              </Button>
            )
          }
        />
      </div>
      {replayed && (
        <ReplayDialog run={run} step={replayed.parent && stepOf(replayed)} onClose={() => setReplayed(undefined)} />
      )}
    </div>
  );
}
