import { Anchor, Button, Checkbox, Group, NativeSelect, Stack, TextInput } from '@mantine/core';
import { randomId } from '@mantine/hooks';
import { IconMessageCircle, IconPlus } from '@tabler/icons-react';
import { useState } from 'react';
import { Link, useLocation } from 'react-router';
import { type CombinedError, useMutation } from 'urql';
import { refusal } from '@/api/client';
import {
  ConversationDocument,
  type DefinitionFragment,
  DefinitionsDocument,
  StartRunDocument,
  UploadAttachmentDocument,
} from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { NoAgents } from '@/features/agents/NoAgents';
import { channelsOf, contentOf } from '@/features/definitions/content';
import { t } from '@/i18n';
import { fieldsOf, tryJSON } from '@/lib/json';
import { useParameters } from '@/lib/useParameters';
import { JSONArea } from '@/ui/forms';
import { Page, PageHeader } from '@/ui/Page';
import { Empty, Loaded, Refusal } from '@/ui/states';
import { Composer } from './Composer';
import classes from './playground.module.css';
import { Starters } from './Starters';
import { Turn } from './Turn';

export default function PlaygroundPage() {
  const agents = useData(
    { query: DefinitionsDocument, variables: { where: { kind: 'Agent', archived: false } } },
    5000,
  );
  if (!useCan('run:start')) return <Empty icon={IconMessageCircle} title={t('Your role does not allow this')} />;
  return (
    <Loaded from={agents}>
      {({ definitions }) =>
        definitions.edges?.length ? (
          <Playground agents={nodesOf(definitions)} />
        ) : (
          <Page title={t('Playground')}>
            <NoAgents />
          </Page>
        )
      }
    </Loaded>
  );
}

function Playground({ agents }: { agents: DefinitionFragment[] }) {
  const [parameters, change] = useParameters();
  const { agent = agents[0]?.name ?? '', version = 'dev', conversation } = parameters;
  const [nextUser, setNextUser] = useState(parameters.user ?? '');
  // A conversation belongs to the user who began it.
  const user = conversation ? (parameters.user ?? '') : nextUser;
  const [claimsText, setClaimsText] = useState('');
  const claims = tryJSON(claimsText.trim() || 'null');
  const [unattended, setUnattended] = useState(false);
  // A run's page passes its input on.
  const passed = fieldsOf(useLocation().state).input;
  const [draft, setDraft] = useState({ key: 0, input: passed });
  const [error, setError] = useState<CombinedError>();
  const [, startRun] = useMutation(StartRunDocument);
  const [, upload] = useMutation(UploadAttachmentDocument);
  const history = useData(
    {
      query: ConversationDocument,
      variables: { key: conversation ?? '', user },
      pause: !conversation,
    },
    3000,
    (data) => nodesOf(data.conversations).every(({ runs }) => nodesOf(runs).every((run) => run.endedAt)),
  );

  async function send(input: unknown, images: File[]) {
    if (claims.error) return false;
    const attachments = [];
    for (const file of images) {
      const { data, error } = await upload({ file, user });
      setError(error);
      if (!data) return false;
      attachments.push(data.uploadAttachment.id);
    }
    const key = conversation ?? randomId('playground-');
    const result = await startRun({
      input: {
        agent: `${agent}@${version}`,
        input,
        attachments,
        user,
        claims: claims.value,
        conversation: key,
        interactive: !unattended,
        playground: true,
      },
    });
    setError(result.error);
    if (result.error) return false;
    if (conversation) history.refresh();
    else change({ agent, user, conversation: key });
    return true;
  }

  const channels = agents.filter(({ name }) => name === agent).flatMap(channelsOf);
  const versions = channels.map((channel) => ({
    value: channel.name,
    label: `${channel.name} · v${channel.version.number}`,
  }));
  if (!versions.some(({ value }) => value === version)) versions.push({ value: version, label: `v${version}` });

  return (
    <div className={classes.page}>
      <Stack className={classes.settings} gap="xs">
        <PageHeader
          title={t('Playground')}
          actions={
            <Button
              variant="default"
              size="xs"
              leftSection={<IconPlus size={15} />}
              disabled={!conversation}
              onClick={() => change({ conversation: null }, { push: true })}
            >
              {t('New conversation')}
            </Button>
          }
        />
        <Group gap="xs" grow maw={560}>
          <NativeSelect
            size="xs"
            label={t('Agent')}
            data={[...new Set([...agents.map(({ name }) => name), agent])]}
            value={agent}
            onChange={(event) => change({ agent: event.target.value, version: null, conversation: null })}
          />
          <NativeSelect
            size="xs"
            label={t('Version')}
            data={versions}
            value={version}
            onChange={(event) => change({ version: event.target.value })}
          />
          <TextInput
            size="xs"
            label={t('Act as user')}
            placeholder={t('None')}
            value={user}
            disabled={Boolean(conversation)}
            onChange={(event) => setNextUser(event.target.value)}
          />
        </Group>
        <details>
          <summary>{t('More options')}</summary>
          <Stack gap="xs" mt={6} maw={560}>
            <JSONArea
              size="xs"
              minRows={1}
              label={t('Claims')}
              placeholder='{"plan": "pro"}'
              value={claimsText}
              onChange={(event) => setClaimsText(event.target.value)}
            />
            <Checkbox
              size="xs"
              label={t('Tell the model that no one is there to ask')}
              checked={unattended}
              onChange={(event) => setUnattended(event.target.checked)}
            />
          </Stack>
        </details>
      </Stack>
      <div className={classes.scroller}>
        <Stack className={classes.column} gap="xl" role="log" aria-label={t('Conversation')}>
          {conversation ? (
            <Loaded from={history}>
              {({ conversations }) =>
                nodesOf(conversations).map(({ id, runs }) => [
                  runs.pageInfo.hasNextPage && (
                    <Anchor key={id} component={Link} to={`/runs?conversation=${id}`} size="sm" ta="center">
                      {t('All turns')}
                    </Anchor>
                  ),
                  ...nodesOf(runs)
                    .reverse()
                    .map((run) => <Turn key={run.id} run={run} refresh={history.refresh} />),
                ])
              }
            </Loaded>
          ) : (
            <Empty
              icon={IconMessageCircle}
              title={t('Talk to {agent}', { agent })}
              hint={t('Each message is a real run: it calls real tools, and leaves a trace.')}
            >
              <Starters
                agent={contentOf(channels[0]?.version)}
                onChoose={(input) => setDraft({ key: draft.key + 1, input })}
              />
            </Empty>
          )}
        </Stack>
      </div>
      <Stack className={classes.column} gap="xs">
        <Refusal error={claims.error ? refusal(t('The claims are not valid JSON.')).error : error} />
        <Composer key={draft.key} initial={draft.input} onSend={send} />
      </Stack>
    </div>
  );
}
