import type { Parameters } from './useParameters';

/** Local midnight, some days after a date. */
export function midnight(date: string | undefined, later: number): string | undefined {
  const at = new Date(`${date ?? ''}T00:00`);
  at.setDate(at.getDate() + later);
  return Number.isNaN(at.getTime()) ? undefined : at.toISOString();
}

/** The moments around the days that the address names, if its period is `days`. */
export function chosenDays({ period, firstDay, lastDay }: Parameters): { from?: string; to?: string } {
  return period === 'days' ? { from: midnight(firstDay, 0), to: midnight(lastDay, 1) } : {};
}
