import type { AuditEntryWhereInput } from '@/api/generated';
import { midnight } from '@/lib/days';
import type { Parameters } from '@/lib/useParameters';

export const auditFilters = ['actor', 'action', 'subject', 'from', 'to'] as const;

export function auditWhere(filters: Parameters): AuditEntryWhereInput {
  return {
    actorContainsFold: filters.actor,
    actionContainsFold: filters.action,
    subjectContainsFold: filters.subject,
    createdAtGTE: midnight(filters.from, 0),
    createdAtLT: midnight(filters.to, 1),
  };
}
