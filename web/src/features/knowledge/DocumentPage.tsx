import { Anchor, Button, Group } from '@mantine/core';
import { useNavigate } from 'react-router';
import { useMutation } from 'urql';
import {
  DocumentHistoryDocument,
  type DocumentVersionFragment,
  RemoveDocumentDocument,
  RestoreDocumentDocument,
} from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { t } from '@/i18n';
import { useParameters } from '@/lib/useParameters';
import { Confirm } from '@/ui/Confirm';
import { type Column, DataTable } from '@/ui/DataTable';
import { Page, Section } from '@/ui/Page';
import { Loaded, Refusal } from '@/ui/states';
import { Time } from '@/ui/Time';
import { VersionNotes, WorkBadge } from './parts';
import { PassageViewer } from './PassageViewer';
import { documentPath, passageID, placeOf, useBaseName } from './paths';
import { useIngestion } from './useIngestion';

const facts: Column<DocumentVersionFragment>[] = [
  { title: t('Version'), cell: (version) => `v${version.number}` },
  { title: t('Status'), cell: (version) => <WorkBadge work={version} /> },
  { title: t('Details'), fit: 'wrap', cell: (version) => <VersionNotes version={version} /> },
  { title: t('Restored from'), cell: ({ restoredFrom }) => restoredFrom && `v${restoredFrom}` },
  { title: t('Expires'), cell: ({ expiresAt }) => expiresAt && <Time at={expiresAt} /> },
  { title: t('Author'), cell: (version) => version.author },
  { title: t('Uploaded'), cell: (version) => <Time at={version.createdAt} /> },
];

export default function DocumentPage() {
  const base = useBaseName();
  const [{ name = '', passage }] = useParameters();
  const history = useData({ query: DocumentHistoryDocument, variables: { base, name } }, 10_000);
  const [, remove] = useMutation(RemoveDocumentDocument);
  const [restoring, restore] = useMutation(RestoreDocumentDocument);
  const navigate = useNavigate();
  const canWrite = useCan('knowledge:write');
  const removed = Boolean(history.data?.document.deletedAt);
  useIngestion(base, history.refresh);

  async function erase() {
    const result = await remove({ base, name, purge: true });
    if (!result.error) await navigate(`/knowledge/${base}`);
    return result;
  }

  const actions = (version: DocumentVersionFragment) => (
    <Group gap="sm" wrap="nowrap">
      {!removed && (
        <Anchor href={version.url} target="_blank" size="sm">
          {t('Download')}
        </Anchor>
      )}
      {canWrite && version.status !== 'LIVE' && version.passageCount > 0 && (
        <Button
          variant="default"
          size="compact-xs"
          onClick={() => void restore({ base, name, version: version.number }).then(history.refresh)}
        >
          {t('Restore')}
        </Button>
      )}
    </Group>
  );

  return (
    <Page
      title={name}
      parent={{ label: base, to: `/knowledge/${base}` }}
      actions={
        canWrite &&
        history.data && (
          <>
            {!removed && (
              <Confirm
                label={t('Remove')}
                consequence={t('Searches stop finding this document at once. Its versions can be restored.')}
                action={() => remove({ base, name, purge: false }).finally(history.refresh)}
              />
            )}
            <Confirm
              label={t('Erase')}
              consequence={t('Every version of {name} is erased, with its files and passages. It cannot be restored.', {
                name,
              })}
              action={erase}
            />
          </>
        )
      }
    >
      <Loaded from={history}>
        {({ document }) => {
          const versions = nodesOf(document.versions);
          const wanted = placeOf(passage).version || document.liveVersionID;
          const shown = versions.find(({ id }) => id === wanted) ?? versions[0];
          return (
            <>
              <Section title={t('Versions')}>
                <Refusal error={restoring.error} />
                <DataTable
                  label={t('Versions')}
                  columns={[...facts, { title: t('Actions'), cell: actions }]}
                  rows={versions}
                  rowKey={(version) => version.id}
                  link={(version) => documentPath(base, name, passageID(version.id, 0))}
                />
              </Section>
              {shown && <PassageViewer key={shown.id + shown.status} version={shown} />}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
