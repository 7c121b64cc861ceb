import type { CallWhereInput } from '@/api/generated';
import { periodStart } from '@/features/runs/where';
import { chosenDays } from '@/lib/days';
import type { Parameters } from '@/lib/useParameters';

export const callFilters = [
  'tool',
  'outcome',
  'slower',
  'agent',
  'application',
  'user',
  'period',
  'firstDay',
  'lastDay',
] as const;

export function callsWhere(filters: Parameters, now: number): CallWhereInput {
  return {
    kind: 'TOOL',
    name: filters.tool,
    agent: filters.agent,
    applicationID: filters.application,
    user: filters.user,
    durationMsGT: filters.slower ? Number(filters.slower) : undefined,
    startedAtGTE: periodStart(filters.period, now) ?? chosenDays(filters).from,
    startedAtLT: chosenDays(filters).to,
    ...(filters.outcome === 'failed' ? { outcomeNEQ: 'ok' } : { outcome: filters.outcome }),
  };
}
