import { Group, NativeSelect, Paper, SimpleGrid, Stack } from '@mantine/core';
import { type ReactNode, useMemo } from 'react';
import { AgentGraphDocument, type DefinitionVersionFragment, type GraphNodeFragment } from '@/api/generated';
import { useData } from '@/api/useData';
import { RecentRuns } from '@/features/agents/RecentRuns';
import { ModelName } from '@/features/models/ModelName';
import { t } from '@/i18n';
import { onDemand } from '@/lib/onDemand';
import { fieldsOf } from '@/lib/json';
import { useParameters } from '@/lib/useParameters';
import { Facts } from '@/ui/Facts';
import { Section } from '@/ui/Page';
import { Loaded, Nothing, Placeholder } from '@/ui/states';
import { Time } from '@/ui/Time';
import { Value } from '@/ui/Value';
import { type Content, contentOf, referenceName, versionChoices } from './content';
import type { Named } from './kinds';
import { DefinitionLinks } from './parts';

const GraphView = onDemand(() => import('@/features/agents/GraphView'), <Placeholder />);

interface Props {
  definition: Named;
  live: unknown;
  versions: DefinitionVersionFragment[];
  selected: number;
}

/** What one version says. */
export function Summary({ definition: { kind, name }, live, versions, selected }: Props) {
  const [, change] = useParameters();
  const version = versions.find(({ number }) => number === selected);
  if (!version) return <Nothing>{t('Not found')}</Nothing>;
  const content = contentOf(version);
  const hasGraph = kind === 'Agent' || kind === 'Graph';

  const source = (
    <Section title={t('Definition')}>
      <Value value={version.yaml} yaml maxHeight={hasGraph ? 280 : undefined} />
    </Section>
  );
  return (
    <>
      <SimpleGrid cols={{ base: 1, md: 2 }} spacing="lg">
        <Stack>
          <Group align="flex-end" gap={28}>
            <NativeSelect
              size="xs"
              label={t('Version')}
              data={versionChoices(versions)}
              value={selected}
              onChange={(event) => change({ version: event.target.value })}
            />
            <Facts
              facts={[
                [t('Author'), version.author],
                [t('Applied'), <Time at={version.createdAt} />],
              ]}
            />
          </Group>
          <Facts facts={factsOf(kind, content)} />
          {content.instructions && (
            <Section title={t('Instructions')}>
              <Value value={content.instructions} />
            </Section>
          )}
          {Object.keys(fieldsOf(live)).length > 0 && (
            <Section title={t('Live fields, the same on every channel')}>
              <Value value={live} />
            </Section>
          )}
          {hasGraph && source}
        </Stack>
        {hasGraph ? (
          <Paper key={version.id} component="section" aria-label={t('Graph')} withBorder mih={440} display="flex">
            <Stack flex={1}>
              {kind === 'Agent' ? <AgentGraph reference={`${name}@${selected}`} /> : <OwnGraph {...content} />}
            </Stack>
          </Paper>
        ) : (
          source
        )}
      </SimpleGrid>
      {kind === 'Agent' && <RecentRuns agent={name} />}
    </>
  );
}

function factsOf(kind: string, content: Content): [string, ReactNode][] {
  const links = (to: string, names: string[] | undefined) =>
    Boolean(names?.length) && <DefinitionLinks kind={to} names={names ?? []} />;
  const { model, tools, skills, knowledge, context, triggers } = content;
  return [
    [t('Model'), model && <ModelName name={model} />],
    [t('Tools'), Array.isArray(tools) && tools.join(', ')],
    [t('Skills'), links('Skill', skills?.map(referenceName))],
    [t('Knowledge'), links('KnowledgeBase', knowledge?.map(referenceName))],
    [t('History'), kind === 'Agent' && (context?.strategy === 'summary' ? t('Summarized') : t('Latest turns'))],
    [t('Keywords'), triggers?.keywords?.join(', ')],
    [t('Messages like'), triggers?.semantic?.join(' · ')],
    [t('Priority'), content.priority],
    [t('Conflicts with'), links('Skill', content.conflicts)],
    [t('Sequence'), links('Skill', content.sequence)],
    [t('Validators'), content.validators?.length],
    [t('Cases'), content.cases?.length],
    [t('Tags'), content.tags?.join(', ')],
  ];
}

// An agent's graph may be implicit or a Graph's name, so the server works it out.
function AgentGraph({ reference }: { reference: string }) {
  const graph = useData({ query: AgentGraphDocument, variables: { agent: reference } });
  return <Loaded from={graph}>{({ agentGraph }) => <GraphView nodes={agentGraph} />}</Loaded>;
}

function OwnGraph({ nodes }: Content) {
  const drawn = useMemo(
    () =>
      Object.entries(nodes ?? {}).map(([name, node]): GraphNodeFragment => ({
        name,
        needs: node.needs ?? [],
        condition: node.if ?? null,
        loop: node.forEach ? 'forEach' : node.repeat ? 'repeat' : null,
        steps: (node.steps ?? []).map((step) => Object.keys(step).find((key) => key !== 'id') ?? 'set'),
      })),
    [nodes],
  );
  return <GraphView nodes={drawn} />;
}
