import { Bar, BarChart, CartesianGrid, Tooltip, XAxis, YAxis } from 'recharts';
import type { UsageFragment, UsageInterval } from '@/api/generated';
import { language } from '@/i18n';
import { intervalMs } from './intervals';

const axis = { tick: { fill: 'var(--mantine-color-dimmed)', fontSize: 11 }, tickLine: false, axisLine: false };

interface Props {
  label: string;
  rows: UsageFragment[];
  interval: UsageInterval;
  span: [from: number, to: number];
  value: (row: UsageFragment) => number;
  format: (value: number) => string;
}

/** The server leaves out intervals with no use. Rounding absorbs the hour that summer time adds or takes. */
function everyInterval({ rows, interval, span: [from, to], value }: Props) {
  const step = intervalMs[interval];
  const anchor = Date.parse(rows[0]?.at ?? '');
  const byIndex = new Map(rows.map((row) => [Math.round((Date.parse(row.at ?? '') - anchor) / step), row]));
  const first = Math.floor((from - anchor) / step);
  const last = Math.max(Math.floor((to - anchor) / step), ...byIndex.keys());
  return Array.from({ length: last - first + 1 }, (_, offset) => {
    const row = byIndex.get(first + offset);
    return { at: row?.at ? Date.parse(row.at) : anchor + (first + offset) * step, value: row ? value(row) : 0 };
  });
}

export default function UsageChart(props: Props) {
  const { label, interval, format } = props;
  const clock = new Intl.DateTimeFormat(
    language,
    interval === 'DAY' ? { month: 'short', day: 'numeric' } : { timeStyle: 'short' },
  );
  return (
    <div role="img" aria-label={label}>
      <BarChart responsive width="100%" height={180} data={everyInterval(props)} accessibilityLayer={false}>
        <CartesianGrid vertical={false} stroke="var(--mantine-color-default-border)" strokeOpacity={0.5} />
        <XAxis {...axis} dataKey="at" minTickGap={32} tickFormatter={(at: number) => clock.format(at)} />
        <YAxis {...axis} width="auto" tickCount={4} tickFormatter={format} />
        <Tooltip
          isAnimationActive={false}
          cursor={{ fill: 'var(--mantine-color-default-hover)' }}
          labelFormatter={(at) => clock.format(Number(at))}
          formatter={(value) => format(Number(value))}
          itemStyle={{ color: 'var(--mantine-color-text)' }}
          contentStyle={{
            background: 'var(--mantine-color-body)',
            borderColor: 'var(--mantine-color-default-border)',
            borderRadius: 8,
            fontSize: 12,
          }}
        />
        <Bar
          dataKey="value"
          name={label}
          fill="var(--mantine-primary-color-filled)"
          radius={[3, 3, 0, 0]}
          isAnimationActive={false}
        />
      </BarChart>
    </div>
  );
}
