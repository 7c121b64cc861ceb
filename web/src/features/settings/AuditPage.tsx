import { Button, Group, Modal, Stack } from '@mantine/core';
import { IconDownload, IconFilterOff } from '@tabler/icons-react';
import { useState } from 'react';
import type { CombinedError, OperationResult } from 'urql';
import { client } from '@/api/client';
import {
  type AuditEntryFragment,
  type AuditEntryWhereInput,
  AuditFileDocument,
  type AuditFileQuery,
  AuditLogDocument,
} from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { t } from '@/i18n';
import { download } from '@/lib/download';
import { useParameters } from '@/lib/useParameters';
import { type Column, DataTable } from '@/ui/DataTable';
import { Facts } from '@/ui/Facts';
import { Filters, Pager, TextFilter, usePage } from '@/ui/filters';
import { Page } from '@/ui/Page';
import { Empty, Loaded, Refusal } from '@/ui/states';
import { Time } from '@/ui/Time';
import { Value } from '@/ui/Value';
import { auditFilters, auditWhere } from './auditWhere';

export default function AuditPage() {
  const [parameters] = useParameters();
  const where = auditWhere(parameters);
  const log = useData({ query: AuditLogDocument, variables: { where, ...usePage() } });
  const [opened, open] = useState<AuditEntryFragment>();
  const [exporting, setExporting] = useState<{ busy?: boolean; error?: CombinedError }>({});

  async function save() {
    setExporting({ busy: true });
    setExporting({ error: await exportLog(where) });
  }

  const columns: Column<AuditEntryFragment>[] = [
    { title: t('Time'), cell: (entry) => <Time at={entry.createdAt} /> },
    { title: t('Actor'), cell: (entry) => entry.actor },
    { title: t('Action'), cell: (entry) => entry.action },
    { title: t('Subject'), cell: (entry) => entry.subject, fit: 'text' },
    {
      title: t('Details'),
      cell: (entry) => (
        <Button variant="subtle" size="compact-xs" aria-haspopup="dialog" onClick={() => open(entry)}>
          {t('Show')}
        </Button>
      ),
    },
  ];
  return (
    <Page title={t('Audit log')}>
      <Group justify="space-between" align="flex-end">
        <Filters names={auditFilters}>
          <TextFilter name="actor" label={t('Actor')} />
          <TextFilter name="action" label={t('Action')} />
          <TextFilter name="subject" label={t('Subject')} />
          <TextFilter name="from" label={t('First day')} type="date" />
          <TextFilter name="to" label={t('Last day')} type="date" />
        </Filters>
        <Button
          variant="default"
          size="xs"
          leftSection={<IconDownload size={14} />}
          loading={exporting.busy}
          onClick={() => void save()}
        >
          {t('Export CSV')}
        </Button>
      </Group>
      <Refusal error={exporting.error} />
      <Loaded from={log}>
        {({ auditEntries: entries }) => (
          <>
            {entries.edges?.length ? (
              <DataTable label={t('Audit log')} columns={columns} rows={nodesOf(entries)} rowKey={({ id }) => id} />
            ) : (
              <Empty icon={IconFilterOff} title={t('No entry matches these filters')} />
            )}
            <Pager page={entries.pageInfo} />
          </>
        )}
      </Loaded>
      {opened && (
        <Modal opened onClose={() => open(undefined)} title={opened.action} size="lg">
          <Stack>
            <Facts
              facts={[
                [t('Time'), <Time key="time" at={opened.createdAt} />],
                [t('Actor'), opened.actor],
                [t('Key or account'), opened.actorID],
                [t('Subject'), opened.subject],
              ]}
            />
            {Boolean(opened.detail) && <Value value={opened.detail} />}
          </Stack>
        </Modal>
      )}
    </Page>
  );
}

/** Saves the whole file or none of it. */
async function exportLog(where: AuditEntryWhereInput): Promise<CombinedError | undefined> {
  let file = '';
  let after: string | null = null;
  do {
    const { data, error }: OperationResult<AuditFileQuery> = await client.query(
      AuditFileDocument,
      { where, after },
      { requestPolicy: 'network-only' },
    );
    if (!data) return error;
    file += data.auditCSV.csv;
    after = data.auditCSV.next;
  } while (after);
  download('audit.csv', file, 'text/csv');
  return undefined;
}
