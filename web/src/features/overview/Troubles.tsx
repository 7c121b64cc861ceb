import {
  IconAlertTriangle,
  IconArrowBackUp,
  IconArrowsExchange,
  IconBell,
  IconCircleX,
  IconPlugConnectedX,
} from '@tabler/icons-react';
import { type OverviewUsageFragment, TroublesDocument, type TroublesQuery } from '@/api/generated';
import { useData } from '@/api/useData';
import { t } from '@/i18n';
import { formatPercent } from '@/lib/format';
import { type Parameters, queryString } from '@/lib/useParameters';
import { Section } from '@/ui/Page';
import { Loaded } from '@/ui/states';
import { type Notice, Notices } from './Notices';

const mostSwitches = 200;

interface Props {
  from: string;
  pause: boolean;
  agents: OverviewUsageFragment[];
  /** The path of the period's runs that pass some filters. */
  runs: (filters: Parameters) => string;
}

export function Troubles({ from, pause, agents, runs }: Props) {
  const troubles = useData({ query: TroublesDocument, variables: { from, switches: mostSwitches }, pause }, 15_000);
  return (
    <Section title={t('Needs attention')}>
      <Loaded from={troubles}>
        {(data) => (
          <Notices
            notices={[
              ...breakers(data),
              ...alerts(data),
              ...rollbacks(data, from),
              ...failures(data),
              ...failedRuns(agents, runs),
              ...switches(data, from),
            ]}
            none={t('No failure, open breaker, provider switch or alert.')}
          />
        )}
      </Loaded>
    </Section>
  );
}

function breakers({ modelOverview, toolNamespaces }: TroublesQuery): Notice[] {
  const open = (name: string, to: string): Notice => ({
    to,
    icon: IconPlugConnectedX,
    color: 'red',
    title: t('The breaker of {name} is open', { name }),
    detail: t('After repeated failures, calls are held back for a while.'),
  });
  const tools = toolNamespaces.flatMap((namespace) => namespace.tools).filter(({ breaker }) => breaker !== 'CLOSED');
  return [
    ...modelOverview.models.filter(({ health }) => health !== 'CLOSED').map(({ name }) => open(name, '/models')),
    ...tools.map(({ name }) => open(name, `/tools/calls${queryString({ tool: name, outcome: 'failed' })}`)),
  ];
}

function alerts(data: TroublesQuery): Notice[] {
  return data.alerts.map(({ id, subject, message, createdAt }) => ({
    to: `/tests?tab=alerts#${id}`,
    icon: IconBell,
    color: 'red',
    title: subject,
    detail: message,
    at: createdAt,
  }));
}

function rollbacks({ rollouts }: TroublesQuery, since: string): Notice[] {
  return rollouts.flatMap(({ id, subjects, events }) => {
    const end = events.at(-1);
    if (!end?.metric || Date.parse(end.at) < Date.parse(since)) return [];
    const [title, detail] = [subjects.join(', '), t('Its canary was rolled back automatically')];
    return { to: `/rollouts/${id}`, icon: IconArrowBackUp, color: 'yellow', title, detail, at: end.at };
  });
}

function failedRuns(agents: Props['agents'], runs: Props['runs']): Notice[] {
  return agents
    .filter(({ errors }) => errors > 0)
    .toSorted((a, b) => b.errors - a.errors)
    .map(({ agent, errors, count }) => ({
      to: runs({ agent: agent ?? '', status: 'FAILED' }),
      icon: IconCircleX,
      color: 'yellow',
      title: t('A run of {agent} failed|{count} runs of {agent} failed', { agent: agent ?? '', count: errors }),
      detail: t('{share} of runs', { share: formatPercent(errors / count) }),
    }));
}

// A model often apologizes for a failed tool and the run succeeds, so failed runs alone would miss these.
function failures({ callFailures }: TroublesQuery): Notice[] {
  return callFailures.map(({ name, code, count, latestAt, latestRunID, latestSpanID }) => ({
    to: `/runs/${latestRunID}?span=${latestSpanID}`,
    icon: IconAlertTriangle,
    color: code.endsWith('AUTH') ? 'red' : 'yellow',
    title: t('{name} failed once|{name} failed {count} times', { name, count }),
    detail: code.endsWith('AUTH') ? `${code} · ${t('The credential was refused, and may have expired')}` : code,
    at: latestAt,
  }));
}

function switches({ modelSwitches }: TroublesQuery, since: string): Notice[] {
  const recent = modelSwitches.filter(({ at }) => Date.parse(at) >= Date.parse(since));
  return [...Map.groupBy(recent, ({ from, to }) => `${from} ${to}`).values()].flatMap((moves) => {
    const count = moves.reduce((sum, move) => sum + move.count, 0);
    return moves.slice(0, 1).map(({ from, to, at, runID }) => ({
      to: runID ? `/runs/${runID}` : '/models',
      icon: IconArrowsExchange,
      color: 'yellow',
      title: t('Switched from {from} to {to}', { from, to }),
      detail: t(recent.length < mostSwitches ? '{count} call|{count} calls' : 'At least {count} calls', { count }),
      at,
    }));
  });
}
