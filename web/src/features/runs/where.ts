import type { RunOrigin, RunStatus, RunWhereInput } from '@/api/generated';
import { chosenDays } from '@/lib/days';
import type { Parameters } from '@/lib/useParameters';

export const runFilters = [
  'text',
  'agent',
  'status',
  'origin',
  'application',
  'user',
  'version',
  'tool',
  'error',
  'rating',
  'period',
  'firstDay',
  'lastDay',
  'from',
  'to',
  'conversation',
] as const;

/** A rating below this is a bad one. */
export const goodRating = 0.5;

const minute = 60_000;
const periods: Record<string, number> = { hour: 60, day: 24 * 60, week: 7 * 24 * 60 };

/** Where a period that ends now began. It moves once a minute, so that a query stays the same in between. */
export function periodStart(period: string | undefined, now: number): string | undefined {
  const minutes = periods[period ?? ''];
  return minutes ? new Date((Math.floor(now / minute) - minutes) * minute).toISOString() : undefined;
}

export function runsWhere(filters: Parameters, now: number): RunWhereInput {
  const days = chosenDays(filters);
  return {
    text: filters.text,
    agent: filters.agent,
    status: filters.status as RunStatus | undefined,
    origin: filters.origin as RunOrigin | undefined,
    applicationID: filters.application,
    user: filters.user,
    versionNumber: filters.version ? Number.parseInt(filters.version.replace(/^v/, '')) || 0 : undefined,
    tool: filters.tool,
    errorCode: filters.error?.toUpperCase(),
    ratingGTE: filters.rating === 'good' ? goodRating : undefined,
    ratingLT: filters.rating === 'bad' ? goodRating : undefined,
    conversationID: filters.conversation,
    createdAtGTE: periodStart(filters.period, now) ?? days.from ?? filters.from,
    createdAtLT: days.to ?? filters.to,
  };
}

/** The part of a query string that filters runs. A run's page carries it, to step through the same list. */
export function onlyRunFilters(parameters: Parameters): Parameters {
  return Object.fromEntries(runFilters.map((name) => [name, parameters[name]]));
}
