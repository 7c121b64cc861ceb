import { Badge, Button } from '@mantine/core';
import { IconMessageCircle, IconSearch } from '@tabler/icons-react';
import { useEffect } from 'react';
import { Link, useLocation, useParams } from 'react-router';
import { DefinitionDocument, type DefinitionFragment, DefinitionVersionsDocument } from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { t } from '@/i18n';
import { onDemand } from '@/lib/onDemand';
import { queryString, useParameters } from '@/lib/useParameters';
import { Page } from '@/ui/Page';
import { Empty, Loaded, Placeholder } from '@/ui/states';
import { TabbedViews } from '@/ui/TabbedViews';
import { Channels } from './Channels';
import { channelNames, contentOf, versionOn } from './content';
import { isReleased, kinds, ownLists, subjectOf } from './kinds';
import { EditButton } from './parts';
import { Summary } from './Summary';

const ReleaseHistory = onDemand(() => import('@/features/reviews/ReleaseHistory'), <Placeholder />);
const SubjectTests = onDemand(() => import('@/features/suites/SubjectTests'), <Placeholder />);
const Calling = onDemand(() => import('@/features/agents/Calling'), <Placeholder />);
const History = onDemand(() => import('./History'), <Placeholder />);

const versionsAtOnce = 20;
const mostVersions = 1000;

export default function DefinitionPage() {
  const { pathname } = useLocation();
  const ownKind = Object.entries(ownLists).find(([, { to }]) => pathname.startsWith(`${to}/`))?.[0];
  const { kind = ownKind ?? '', name = '' } = useParams();
  const found = useData({ query: DefinitionDocument, variables: { kind, name } }, 3000);
  return (
    <Loaded from={found}>
      {({ definitions }) => {
        const [definition] = nodesOf(definitions);
        if (!definition) return <Empty icon={IconSearch} title={t('Not found')} />;
        const newest = nodesOf(definition.versions)[0]?.number ?? 0;
        return <Definition definition={definition} live={definition.live} newest={newest} refresh={found.refresh} />;
      }}
    </Loaded>
  );
}

/** The newest versions, back to the oldest that a channel or the address names. */
function useVersions(definition: DefinitionFragment, newest: number) {
  const [{ version, base, back }] = useParameters();
  const onChannels = channelNames.map((channel) => versionOn(definition, channel)?.number);
  const wanted = [...onChannels, version, base, back].map(Number).filter((number) => number > 0);
  const pages = Math.ceil((newest - Math.min(newest, ...wanted) + 2) / versionsAtOnce);
  const first = Math.min(pages * versionsAtOnce, mostVersions);
  const versions = useData({ query: DefinitionVersionsDocument, variables: { subject: subjectOf(definition), first } });

  const moves = onChannels.join();
  const { refresh } = versions;
  useEffect(() => refresh(), [moves, refresh]);
  return versions;
}

interface Props {
  definition: DefinitionFragment;
  live: unknown;
  newest: number;
  refresh: () => void;
}

function Definition({ definition, live, newest, refresh }: Props) {
  const { kind, name, archived } = definition;
  const [{ version }] = useParameters();
  const versions = useVersions(definition, newest);
  const canTry = useCan('run:start') && kind === 'Agent' && !archived;
  const subject = subjectOf(definition);
  const dev = versionOn(definition, 'dev');
  const selected = Number(version ?? dev?.number ?? newest);

  return (
    <Page
      parent={ownLists[kind] ?? { label: t('Definitions'), to: '/definitions' }}
      title={name}
      badges={
        <>
          {!ownLists[kind] && <Badge color="gray">{kinds[kind]}</Badge>}
          {archived && <Badge color="gray">{t('Archived')}</Badge>}
        </>
      }
      description={contentOf(dev).description}
      actions={
        <>
          {canTry && (
            <Button
              component={Link}
              to={`/playground${queryString({ agent: name, version })}`}
              variant="default"
              size="xs"
              leftSection={<IconMessageCircle size={15} />}
            >
              {t('Try in the playground')}
            </Button>
          )}
          {!archived && <EditButton kind={kind} name={name} />}
        </>
      }
    >
      {!archived && isReleased(kind) && <Channels definition={definition} onMove={refresh} />}
      <TabbedViews
        views={{
          overview: {
            label: t('Overview'),
            content: (
              <Loaded from={versions}>
                {(data) => <Summary definition={definition} live={live} selected={selected} {...data} />}
              </Loaded>
            ),
          },
          versions: {
            label: t('Versions'),
            content: (
              <Loaded from={versions}>{(data) => <History subject={subject} selected={selected} {...data} />}</Loaded>
            ),
          },
          tests: isReleased(kind) && { label: t('Tests'), content: <SubjectTests definition={definition} /> },
          releases: isReleased(kind) && { label: t('Releases'), content: <ReleaseHistory subject={subject} /> },
          call: kind === 'Agent' && !archived && { label: t('Call it'), content: <Calling definition={definition} /> },
        }}
      />
    </Page>
  );
}
