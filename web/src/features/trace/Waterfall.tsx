import { Badge, Text } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { IconChevronRight } from '@tabler/icons-react';
import { useVirtualizer } from '@tanstack/react-virtual';
import { type CSSProperties, type KeyboardEvent, memo, useEffect, useMemo, useRef, useState } from 'react';
import { t } from '@/i18n';
import { formatCost, formatCount, formatDuration } from '@/lib/format';
import { useNow } from '@/lib/useNow';
import { ScriptedMark, StatusIcon } from '@/ui/status';
import { lookOf, SpanIcon } from './SpanIcon';
import { attributesOf, spanName } from './spans';
import classes from './trace.module.css';
import { heat, type Tree, type TreeNode, visibleNodes } from './tree';
import { prefetchPayload } from './usePayload';

const rowHeight = 32;
const number = classes.number ?? '';
const wideNumber = `${number} ${classes.wideOnly ?? ''}`;

interface Props {
  tree: Tree;
  /** Open spans grow with the clock. */
  live: boolean;
  selected: TreeNode | undefined;
  onSelect: (spanID: string) => void;
}

/** The span tree, with each span's bar on one time axis. Only the rows in view are drawn. */
export function Waterfall({ tree, live, selected, onSelect }: Props) {
  const [collapsed, setCollapsed] = useState<ReadonlySet<string>>(new Set());
  const rows = useMemo(() => visibleNodes(tree, collapsed), [tree, collapsed]);
  const now = useNow(200, live);
  const end = live ? Math.max(now, tree.end) : tree.end;
  const prefetch = useDebouncedCallback(prefetchPayload, 80);

  const viewport = useRef<HTMLDivElement>(null);
  // eslint-disable-next-line react-hooks/incompatible-library -- The rule guards the React compiler, which is not used.
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => viewport.current,
    estimateSize: () => rowHeight,
    overscan: 12,
  });

  const position = selected ? rows.indexOf(selected) : -1;
  const selectedID = selected?.span.id;
  const scrolledTo = useRef<string>(undefined);
  useEffect(() => {
    if (position < 0 || scrolledTo.current === selectedID) return;
    scrolledTo.current = selectedID;
    virtualizer.scrollToIndex(position);
  }, [position, selectedID, virtualizer]);

  function toggle(id: string) {
    const next = new Set(collapsed);
    if (!next.delete(id)) next.add(id);
    setCollapsed(next);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!selected) return;
    const { id } = selected.span;
    const select = (node: TreeNode | undefined) => node && onSelect(node.span.id);
    const actions: Record<string, () => void> = {
      ArrowDown: () => select(rows[position + 1]),
      ArrowUp: () => select(rows[position - 1]),
      Home: () => select(rows[0]),
      End: () => select(rows.at(-1)),
      ArrowLeft: () => (selected.children.length > 0 && !collapsed.has(id) ? toggle(id) : select(selected.parent)),
      ArrowRight: () => (collapsed.has(id) ? toggle(id) : select(selected.children[0])),
    };
    const action = actions[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  const items = virtualizer.getVirtualItems();
  return (
    <div className={classes.waterfall}>
      <div className={classes.axis} aria-hidden>
        <span>{t('Span')}</span>
        <span className={wideNumber}>{t('Tokens')}</span>
        <span className={wideNumber}>{t('Cost')}</span>
        <span className={number}>{t('Duration')}</span>
        <span className={classes.scale}>
          <span className={classes.wideOnly}>0</span>
          <span>{formatDuration(end - tree.start)}</span>
        </span>
      </div>
      <div
        ref={viewport}
        className={classes.rows}
        role="tree"
        aria-label={t('Spans')}
        aria-activedescendant={items.some((item) => item.index === position) ? selectedID : undefined}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div style={{ position: 'relative', height: virtualizer.getTotalSize() }}>
          {items.map(({ index, start }) => {
            const node = rows[index];
            if (!node) return null;
            const { span } = node;
            return (
              <div
                key={span.id}
                id={span.id}
                className={classes.row}
                style={{ height: rowHeight, transform: `translateY(${start}px)` }}
                role="treeitem"
                aria-level={node.depth + 1}
                aria-selected={node === selected}
                aria-expanded={node.children.length > 0 ? !collapsed.has(span.id) : undefined}
                data-status={span.status}
                onClick={() => onSelect(span.id)}
                onMouseEnter={() => prefetch(span)}
              >
                <Name node={node} onToggle={() => toggle(span.id)} />
                <Measures node={node} start={tree.start} end={end} />
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}

function Name({ node, onToggle }: { node: TreeNode; onToggle: () => void }) {
  const { span } = node;
  const isParent = node.children.length > 0;
  return (
    <span className={classes.name} style={{ '--depth': node.depth } as CSSProperties}>
      <span className={classes.toggle} onClick={isParent ? onToggle : undefined}>
        {isParent && <IconChevronRight size={14} />}
      </span>
      <Label span={span} />
    </span>
  );
}

// Scrolling draws the list again at every frame, and rows that stay in view should cost little.
const Label = memo(function Label({ span }: Pick<TreeNode, 'span'>) {
  return (
    <>
      <SpanIcon span={span} />
      <Text span size="sm" truncate title={span.name} miw={18}>
        {spanName(span)}
      </Text>
      <StatusIcon status={span.status} size={14} />
      {span.attempt > 1 && (
        <Badge size="sm" color="gray">
          {t('Attempt {number}', { number: span.attempt })}
        </Badge>
      )}
      {attributesOf(span).scripted && <ScriptedMark />}
    </>
  );
});

const Measures = memo(function Measures({ node, start, end }: { node: TreeNode; start: number; end: number }) {
  const { span } = node;
  const total = end - start || 1;
  const duration = (node.end ?? end) - node.start;
  const color = span.status === 'FAILED' ? 'red' : lookOf(span).color;
  const ran = span.status !== 'SKIPPED' && !span.copied;
  const bar = {
    left: `${((node.start - start) / total) * 100}%`,
    width: `${(duration / total) * 100}%`,
    '--color': `var(--mantine-color-${color}-5)`,
  };
  return (
    <>
      <span className={wideNumber}>{node.tokens > 0 && formatCount(node.tokens)}</span>
      <span className={wideNumber}>{node.cost > 0 && formatCost(node.cost)}</span>
      <span className={number} data-heat={node.parent && heat(duration / total)}>
        {ran ? formatDuration(duration) : span.copied ? t('Copied') : t('Skipped')}
      </span>
      <span className={classes.track}>
        {ran && <span className={classes.bar} style={bar} data-open={node.end === undefined ? '' : undefined} />}
      </span>
    </>
  );
});
