import { Group, NativeSelect, Text, TextInput } from '@mantine/core';
import { IconCalendarRepeat } from '@tabler/icons-react';
import { useState } from 'react';
import { useMutation } from 'urql';
import {
  DefinitionNamesDocument,
  DeleteScheduleDocument,
  type ScheduleFragment,
  SchedulesDocument,
  SetScheduleDocument,
} from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { subjectOf } from '@/features/definitions/kinds';
import { SubjectLink } from '@/features/definitions/parts';
import { WebhookFields } from '@/features/settings/WebhookFields';
import { t } from '@/i18n';
import { Confirm } from '@/ui/Confirm';
import { type Column, DataTable } from '@/ui/DataTable';
import { Dialog, Opener } from '@/ui/Dialog';
import { Empty, Loaded } from '@/ui/states';
import { TextLink } from '@/ui/TextLink';
import { RelativeTime } from '@/ui/Time';
import { Score } from './parts';

const columns: Column<ScheduleFragment>[] = [
  {
    title: t('Subject'),
    cell: ({ subject }) => (subject ? <SubjectLink subject={subject} /> : t('All of production')),
  },
  { title: t('Every'), cell: ({ every }) => every },
  {
    title: t('Last result'),
    cell: ({ lastSuite }) =>
      lastSuite && (
        <TextLink to={`/tests/${lastSuite.id}`}>
          <Score suite={lastSuite} />
        </TextLink>
      ),
  },
  { title: t('Next run'), cell: ({ nextAt }) => <RelativeTime at={nextAt} /> },
  { title: t('Webhook'), fit: 'text', cell: ({ webhookURL }) => webhookURL },
];

export function Schedules() {
  const schedules = useData({ query: SchedulesDocument }, 3000);
  const [, remove] = useMutation(DeleteScheduleDocument);
  const canChange = useCan('release:write');
  const actions: Column<ScheduleFragment> = {
    title: t('Actions'),
    cell: ({ id, subject }) => (
      <Group gap="xs" wrap="nowrap">
        <ScheduleButton subject={subject} label={t('Edit')} />
        <Confirm
          label={t('Remove')}
          consequence={t('The cases of {subject} no longer run by themselves, and raise no more alerts.', {
            subject: subject || t('All of production'),
          })}
          action={() => remove({ id }).finally(schedules.refresh)}
        />
      </Group>
    ),
  };
  return (
    <Loaded from={schedules}>
      {(data) =>
        data.schedules.length > 0 ? (
          <DataTable
            label={t('Schedules')}
            columns={canChange ? [...columns, actions] : columns}
            rows={data.schedules}
            rowKey={({ id }) => id}
          />
        ) : (
          <Empty
            icon={IconCalendarRepeat}
            title={t('Nothing is scheduled')}
            hint={t(
              "Vendors change models unannounced. Run production's cases regularly, and be told when one breaks.",
            )}
          />
        )
      }
    </Loaded>
  );
}

/** Sets the schedule of a subject, or of one that is yet to be chosen. */
export function ScheduleButton({ subject, label = t('Schedule') }: { subject?: string; label?: string }) {
  const { data } = useData({ query: SchedulesDocument });
  return (
    <Opener label={label} icon={<IconCalendarRepeat size={15} />} disabled={!data}>
      {(close) => <ScheduleDialog fixed={subject} schedules={data?.schedules ?? []} onClose={close} />}
    </Opener>
  );
}

interface DialogProps {
  fixed: string | undefined;
  schedules: ScheduleFragment[];
  onClose: () => void;
}

function ScheduleDialog({ fixed, schedules, onClose }: DialogProps) {
  function settingsOf(subject: string) {
    const { every = '24h', webhookURL = '', webhookSecret = '' } = schedules.find((s) => s.subject === subject) ?? {};
    return { subject, every, webhookURL, webhookSecret };
  }
  const [input, setInput] = useState(settingsOf(fixed ?? ''));
  const [, save] = useMutation(SetScheduleDocument);
  const subjects = nodesOf(useData({ query: DefinitionNamesDocument }).data?.definitions)
    .filter(({ kind }) => kind === 'Agent' || kind === 'Skill')
    .map(subjectOf);

  return (
    <Dialog title={t('Schedule')} confirm={t('Save and run now')} action={() => save({ input })} onClose={onClose}>
      <Text size="sm">
        {t('Each time, the models are really called. A regression or a changed model raises an alert.')}
      </Text>
      <NativeSelect
        label={t('Subject')}
        disabled={fixed !== undefined}
        data={[{ value: '', label: t('All of production') }, ...subjects]}
        value={input.subject}
        onChange={(event) => setInput(settingsOf(event.target.value))}
      />
      <TextInput
        label={t('Every')}
        description={t('Such as 30m or 24h.')}
        required
        value={input.every}
        onChange={(event) => setInput({ ...input, every: event.target.value })}
      />
      <WebhookFields value={input} onChange={(change) => setInput({ ...input, ...change })} />
    </Dialog>
  );
}
