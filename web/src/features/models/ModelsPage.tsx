import { Code, Group, NativeSelect, Paper, SimpleGrid, Stack, Text } from '@mantine/core';
import { IconArrowRight, IconSparkles } from '@tabler/icons-react';
import { Fragment } from 'react';
import { type ModelFragment, ModelsDocument, type ModelsQuery, type RouteFragment } from '@/api/generated';
import { useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { DefinitionsButton } from '@/features/definitions/parts';
import { t } from '@/i18n';
import { useParameters } from '@/lib/useParameters';
import { DataTable } from '@/ui/DataTable';
import { Health } from '@/ui/Health';
import { Page, Section } from '@/ui/Page';
import { Empty, Loaded, Nothing } from '@/ui/states';
import { modelColumns, providerColumns, switchColumns, testColumn } from './columns';
import { ConnectModel } from './ConnectModel';
import { Labelled } from './ModelName';

const periods = [
  { value: '1', label: t('Last hour') },
  { value: '24', label: t('Last 24 hours') },
  { value: '168', label: t('Last 7 days') },
];

export default function ModelsPage() {
  const [{ hours = '24' }, change] = useParameters();
  const models = useData({ query: ModelsDocument, variables: { hours: Number(hours) } }, 5000);
  return (
    <Page
      title={t('Models')}
      actions={
        <>
          <NativeSelect
            size="xs"
            aria-label={t('Period')}
            data={periods}
            value={hours}
            onChange={(event) => change({ hours: event.target.value })}
          />
          <DefinitionsButton to="/definitions?kind=Model" />
          <ConnectModel onDone={models.refresh} />
        </>
      }
    >
      <Loaded from={models}>{(data) => <Overview {...data} />}</Loaded>
    </Page>
  );
}

const byName = ({ name }: { name: string }) => name;

function Overview({ modelOverview: { providers, models, routes }, modelSwitches }: ModelsQuery) {
  const canTest = useCan('run:start');
  if (providers.length === 0) {
    return (
      <Empty
        icon={IconSparkles}
        title={t('No models yet')}
        hint={t('An admin connects one here, or applies a Provider and a Model from files.')}
      />
    );
  }
  return (
    <>
      <DataTable
        label={t('Models')}
        columns={canTest ? [...modelColumns, testColumn] : modelColumns}
        rows={models}
        rowKey={byName}
      />
      <Section title={t('Routes')}>
        {routes.length === 0 && (
          <Nothing>{t('No routes. A ModelRoute falls back to another model in an outage.')}</Nothing>
        )}
        <SimpleGrid cols={{ base: 1, lg: Math.min(routes.length, 2) }}>
          {routes.map((route) => (
            <RouteCard key={route.name} route={route} models={models} />
          ))}
        </SimpleGrid>
      </Section>
      <Section title={t('Recent switches')}>
        {modelSwitches.length > 0 ? (
          <DataTable
            label={t('Recent switches')}
            columns={switchColumns}
            rows={modelSwitches}
            rowKey={(change) => `${change.at} ${change.runID} ${change.from}`}
          />
        ) : (
          <Nothing>{t('No call has had to switch to a backup.')}</Nothing>
        )}
      </Section>
      <Section title={t('Providers')}>
        <DataTable label={t('Providers')} columns={providerColumns} rows={providers} rowKey={byName} />
      </Section>
    </>
  );
}

function RouteCard({ route, models }: { route: RouteFragment; models: ModelFragment[] }) {
  return (
    <Paper withBorder p="sm">
      <Stack gap="xs">
        <Group gap="xs">
          <Text size="sm" fw={600}>
            {route.name}
          </Text>
          <Text size="sm" c="dimmed">
            {route.description}
          </Text>
        </Group>
        {route.rules.map((rule, index) => (
          <Group key={index} gap="xs">
            {rule.condition ? (
              <Code>if {rule.condition}</Code>
            ) : (
              <Text size="sm" c="dimmed">
                {index === 0 ? t('Always') : t('Otherwise')}
              </Text>
            )}
            {rule.models.map((name, position) => {
              const model = models.find((candidate) => candidate.name === name);
              return (
                <Fragment key={position}>
                  {position > 0 && <IconArrowRight size={14} role="img" aria-label={t('falls back to')} />}
                  <Labelled name={name} scripted={model?.scripted} />
                  {model && model.health !== 'CLOSED' && <Health health="FAILING" breaker={model.health} />}
                </Fragment>
              );
            })}
          </Group>
        ))}
      </Stack>
    </Paper>
  );
}
