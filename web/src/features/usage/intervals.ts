import type { UsageInterval } from '@/api/generated';

export const intervalMs: Record<UsageInterval, number> = { HOUR: 3_600_000, DAY: 86_400_000 };
