import { Badge, Button, Menu, Text } from '@mantine/core';
import { IconChevronDown, IconDownload, IconFileCode, IconFilterOff, IconUpload } from '@tabler/icons-react';
import { useState } from 'react';
import { Link, useLocation } from 'react-router';
import type { CombinedError } from 'urql';
import { type DefinitionFragment, DefinitionsDocument } from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { NoAgents } from '@/features/agents/NoAgents';
import { ModelName } from '@/features/models/ModelName';
import { t } from '@/i18n';
import { onDemand } from '@/lib/onDemand';
import { useParameters } from '@/lib/useParameters';
import { type Column, DataTable } from '@/ui/DataTable';
import { Opener } from '@/ui/Dialog';
import { ChoiceFilter, Filters, TextFilter } from '@/ui/filters';
import { Page } from '@/ui/Page';
import { Empty, Loaded, Refusal } from '@/ui/states';
import { RelativeTime } from '@/ui/Time';
import { channelNames, contentOf, versionOn } from './content';
import { exportDefinitions, exportSkillFolders } from './exports';
import { definitionPath, editorPath, isReleased, kinds, ownLists } from './kinds';
import { channelColors, NewButton } from './parts';

const ApplyFilesDialog = onDemand(() => import('@/features/editor/ApplyFilesDialog'));

const wording: Record<string, { about: string; create: string }> = {
  Agent: { about: t('An agent joins a model with tools, skills and knowledge.'), create: t('New agent') },
  Skill: {
    about: t('A skill is know-how that joins a reply only when it is needed, and is released on its own.'),
    create: t('New skill'),
  },
  Graph: { about: t('A graph is a flow of steps that agents and other graphs can share.'), create: t('New graph') },
};

function channelColumn(channel: string): Column<DefinitionFragment> {
  return {
    title: channel,
    cell(definition) {
      const version = versionOn(definition, channel);
      if (version) return <Badge color={channelColors[channel]}>v{version.number}</Badge>;
      return (
        <Text span inherit c="dimmed">
          –
        </Text>
      );
    },
  };
}

function Standing({ definition }: { definition: DefinitionFragment }) {
  if (definition.archived) return <Badge color="gray">{t('Archived')}</Badge>;
  if (!isReleased(definition.kind)) return <Badge color="teal">{t('In effect')}</Badge>;
  const prod = versionOn(definition, 'prod');
  if (!prod) return <Badge color="gray">{t('Not released')}</Badge>;
  if (prod.id === versionOn(definition, 'dev')?.id) return <Badge color="teal">{t('Released')}</Badge>;
  return <Badge color="yellow">{t('Unreleased changes')}</Badge>;
}

const newest = (definition: DefinitionFragment) => contentOf(versionOn(definition, 'dev'));

const kindColumn: Column<DefinitionFragment> = { title: t('Kind'), cell: ({ kind }) => kinds[kind] };
const ownColumns: Record<string, Column<DefinitionFragment>> = {
  Agent: { title: t('Model'), cell: (agent) => <ModelName name={newest(agent).model} /> },
  Skill: { title: t('Keywords'), fit: 'text', cell: (skill) => newest(skill).triggers?.keywords?.join(', ') },
  Graph: { title: t('Nodes'), fit: 'text', cell: (graph) => Object.keys(newest(graph).nodes ?? {}).join(', ') },
};

const columnsOf = (kind = ''): Column<DefinitionFragment>[] => [
  { title: t('Name'), cell: ({ name }) => name },
  { title: t('Description'), fit: 'text', cell: (definition) => newest(definition).description },
  ownColumns[kind] ?? kindColumn,
  ...channelNames.map(channelColumn),
  { title: t('Status'), cell: (definition) => <Standing definition={definition} /> },
  { title: t('Updated'), cell: ({ updatedAt }) => <RelativeTime at={updatedAt} /> },
];

/** The definitions of the kind that the path names, or else of every kind. */
export default function DefinitionsPage() {
  const { pathname } = useLocation();
  const [own, list] = Object.entries(ownLists).find(([, { to }]) => pathname.startsWith(to)) ?? [];
  const [parameters] = useParameters();
  const kind = own ?? parameters.kind;
  const where = { kind, nameContainsFold: parameters.name, archived: parameters.show === 'archived' };
  const definitions = useData({ query: DefinitionsDocument, variables: { where } }, 5000);
  const [exportError, setExportError] = useState<CombinedError>();
  const canWrite = useCan('definition:write');
  const words = wording[own ?? ''];
  const title = list?.label ?? t('Definitions');
  const filters = ['name', 'kind', 'show'];

  return (
    <Page
      title={title}
      description={words?.about ?? t('Everything that is versioned, with the version on each channel.')}
      actions={
        <>
          <Button
            variant="default"
            size="xs"
            leftSection={<IconDownload size={15} />}
            onClick={() => void exportDefinitions(kind).then(setExportError)}
          >
            {t('Export')}
          </Button>
          {own === 'Skill' && (
            <Button
              variant="default"
              size="xs"
              leftSection={<IconDownload size={15} />}
              onClick={() => void exportSkillFolders().then(setExportError)}
            >
              {t('Export as folders')}
            </Button>
          )}
          {canWrite && (
            <Opener label={t('Apply files')} icon={<IconUpload size={15} />}>
              {(close) => <ApplyFilesDialog onClose={close} />}
            </Opener>
          )}
          {own && words ? <NewButton kind={own} label={words.create} /> : canWrite && <NewMenu />}
        </>
      }
    >
      <Refusal error={exportError} />
      <Filters names={filters}>
        <TextFilter name="name" label={t('Name')} />
        {!own && <ChoiceFilter name="kind" label={t('Kind')} choices={kinds} />}
        <ChoiceFilter name="show" label={t('Status')} choices={{ archived: t('Archived') }} unset={t('In use')} />
      </Filters>
      <Loaded from={definitions}>
        {(data) => {
          const rows = nodesOf(data.definitions);
          if (rows.length > 0) {
            return (
              <DataTable
                label={title}
                columns={columnsOf(own)}
                rows={rows}
                rowKey={({ id }) => id}
                link={definitionPath}
              />
            );
          }
          if (filters.some((name) => parameters[name])) {
            return <Empty icon={IconFilterOff} title={t('Nothing matches these filters')} />;
          }
          if (own === 'Agent') return <NoAgents />;
          return (
            <Empty
              icon={IconFileCode}
              title={t('Nothing here yet')}
              hint={t('Write one here, or keep it as a file in your repository and run plinth apply.')}
            />
          );
        }}
      </Loaded>
    </Page>
  );
}

function NewMenu() {
  return (
    <Menu position="bottom-end">
      <Menu.Target>
        <Button size="xs" rightSection={<IconChevronDown size={15} />}>
          {t('New definition')}
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {Object.entries(kinds).map(([kind, label]) => (
          <Menu.Item key={kind} component={Link} to={editorPath({ kind })}>
            {label}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
