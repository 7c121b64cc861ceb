import { Alert, Badge, Button, Stack, Text } from '@mantine/core';
import { IconBroadcast, IconPlayerPause, IconPlayerPlay } from '@tabler/icons-react';
import { useState } from 'react';
import { AgentFilter } from '@/features/runs/filters';
import { kinds } from '@/features/trace/SpanIcon';
import { t } from '@/i18n';
import { useParameters } from '@/lib/useParameters';
import { ChoiceFilter, Filters, TextFilter } from '@/ui/filters';
import { PageHeader } from '@/ui/Page';
import { Empty, Placeholder } from '@/ui/states';
import { statuses } from '@/ui/status';
import { mostKept, type TailRow } from './tail';
import { TailRows } from './TailRows';
import { useTail } from './useTail';

const labels = (looks: Record<string, { label: string }>) =>
  Object.fromEntries(Object.entries(looks).map(([value, { label }]) => [value, label]));
const kindChoices = { RUN: t('Runs'), ...labels(kinds) };
const statusChoices = labels(statuses);
delete statusChoices.QUEUED;

export default function LivePage() {
  const [{ agent, kind, status, name }] = useParameters();
  const { rows, perSecond, reconnecting, hasGap } = useTail(agent, { kind, status, name });
  const filters = JSON.stringify([agent, kind, status, name]);
  const [hold, setHold] = useState<{ filters: string; rows?: TailRow[]; resumed: number }>({ filters, resumed: 0 });
  const held = hold.filters === filters ? hold.rows : undefined;
  const shown = held ?? rows;
  const pause = () => held ?? setHold({ ...hold, filters, rows });

  return (
    <Stack p={{ base: 'md', md: 'lg' }} h={{ base: 'calc(100dvh - 48px)', sm: '100dvh' }} mih={480}>
      <PageHeader
        title={t('Live')}
        badges={
          <span role="status" aria-label={t('Connection')} style={{ display: 'flex' }}>
            <Badge color={reconnecting ? 'yellow' : held ? 'gray' : 'teal'}>
              {reconnecting ? t('Reconnecting…') : held ? t('Paused') : t('Following')}
            </Badge>
          </span>
        }
        actions={
          <>
            <Text size="xs" c="dimmed">
              {t('{count} span a second|{count} spans a second', { count: perSecond })}
            </Text>
            <Button
              variant={held ? 'filled' : 'default'}
              size="xs"
              leftSection={held ? <IconPlayerPlay size={15} /> : <IconPlayerPause size={15} />}
              onClick={held ? () => setHold({ filters, resumed: hold.resumed + 1 }) : pause}
            >
              {held ? t('Resume') : t('Pause')}
            </Button>
          </>
        }
      />
      <Filters names={['agent', 'kind', 'status', 'name']}>
        <AgentFilter />
        <ChoiceFilter name="kind" label={t('Kind')} choices={kindChoices} />
        <ChoiceFilter name="status" label={t('Status')} choices={statusChoices} />
        <TextFilter name="name" label={t('Name')} />
      </Filters>
      {hasGap && (
        <Alert color="yellow" p="xs" flex="none">
          {t('Too much happened while the connection was lost to read all of it here. The list of runs is complete.')}
        </Alert>
      )}
      {!shown ? (
        <Placeholder />
      ) : shown.length > 0 ? (
        <TailRows key={`${filters} ${hold.resumed}`} rows={shown} onHold={pause} />
      ) : (
        <Empty
          icon={IconBroadcast}
          title={t('Waiting for spans')}
          hint={t('They appear as they begin, from every server. The latest {count} that match stay here.', {
            count: mostKept,
          })}
        />
      )}
    </Stack>
  );
}
