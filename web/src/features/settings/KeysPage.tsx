import { Badge, Code, Group, MultiSelect, NativeSelect, TextInput } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import { useMutation } from 'urql';
import {
  ApplicationKeysDocument,
  CreateKeyDocument,
  type KeyFragment,
  RevokeKeyDocument,
  type Role,
  SetApplicationDisabledDocument,
} from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { roleName } from '@/features/access/session';
import { useAgentNames } from '@/features/agents/useAgentNames';
import { t } from '@/i18n';
import { useNow } from '@/lib/useNow';
import { Confirm } from '@/ui/Confirm';
import { type Column, DataTable } from '@/ui/DataTable';
import { Pager, usePage } from '@/ui/filters';
import { Section } from '@/ui/Page';
import { Loaded } from '@/ui/states';
import { RelativeTime } from '@/ui/Time';
import { ChannelsButton } from './ChannelsButton';
import { FormDialog } from './FormDialog';
import { Hint, RoleSelect } from './parts';
import { SettingsFrame } from './SettingsFrame';

const day = 24 * 60 * 60 * 1000;
const lifetimes = [
  ...[7, 30, 90, 365].map((count) => ({ value: String(count), label: t('In {count} days', { count }) })),
  { value: '', label: t('Never') },
];

const columns: Column<KeyFragment>[] = [
  { title: t('Key'), cell: (key) => <Code>{key.hint ? `plk_…${key.hint}` : key.id}</Code>, width: 280 },
  { title: t('Status'), cell: (key) => <Status apiKey={key} />, width: 110 },
  { title: t('Role'), cell: (key) => roleName(key.role), width: 120 },
  { title: t('Agents'), cell: (key) => key.agents.join(', ') || t('All'), fit: 'text' },
  { title: t('Created'), cell: (key) => <RelativeTime at={key.createdAt} />, width: 140 },
  {
    title: t('Expires'),
    cell: (key) => (key.expiresAt ? <RelativeTime at={key.expiresAt} /> : t('Never')),
    width: 140,
  },
  { title: t('Actions'), cell: (key) => !key.revokedAt && <Revoke id={key.id} />, width: 100 },
];

export default function KeysPage() {
  const list = useData({ query: ApplicationKeysDocument, variables: usePage() });
  return (
    <SettingsFrame>
      <Group justify="space-between">
        <Hint>{t('Runs belong to an application, so a new key of the same application sees them all.')}</Hint>
        <CreateKey onDone={list.refresh} />
      </Group>
      <Loaded from={list}>
        {({ applications }) => (
          <>
            {nodesOf(applications).map(
              ({ id, name, channels, disabled, keys }) =>
                keys?.[0] && (
                  <Section
                    key={id}
                    title={name}
                    aside={
                      <Group gap="xs">
                        {disabled && <Badge color="red">{t('Disabled')}</Badge>}
                        {keys.some(({ role }) => role === 'APP') && (
                          <ChannelsButton application={name} channels={channels} />
                        )}
                        <Disable application={name} disabled={disabled} />
                      </Group>
                    }
                  >
                    <DataTable label={name} columns={columns} rows={keys} rowKey={(key) => key.id} />
                  </Section>
                ),
            )}
            <Pager page={applications.pageInfo} />
          </>
        )}
      </Loaded>
    </SettingsFrame>
  );
}

function Status({ apiKey: { revokedAt, expiresAt } }: { apiKey: KeyFragment }) {
  const now = useNow(20_000);
  if (revokedAt) return <Badge color="gray">{t('Revoked')}</Badge>;
  if (expiresAt && Date.parse(expiresAt) < now) return <Badge color="gray">{t('Expired')}</Badge>;
  return <Badge color="teal">{t('Active')}</Badge>;
}

function Disable({ application, disabled }: { application: string; disabled: boolean }) {
  const [, set] = useMutation(SetApplicationDisabledDocument);
  return (
    <Confirm
      label={disabled ? t('Enable') : t('Disable')}
      consequence={t(
        disabled
          ? 'The keys of {application} work again.'
          : 'Every key of {application} stops working until it is enabled again. Its runs are kept.',
        { application },
      )}
      action={() => set({ application, disabled: !disabled })}
    />
  );
}

function Revoke({ id }: { id: string }) {
  const [, revoke] = useMutation(RevokeKeyDocument);
  return (
    <Confirm
      label={t('Revoke')}
      consequence={t('The key stops working on every server, and its subscriptions close.')}
      action={() => revoke({ id })}
    />
  );
}

function CreateKey({ onDone }: { onDone: () => void }) {
  const [, create] = useMutation(CreateKeyDocument);
  return (
    <FormDialog
      label={t('Create a key')}
      primary
      advice={t('Copy the key now. It is not shown again.')}
      onDone={onDone}
      submit={async (field) => {
        const { data, error } = await create({
          application: field('application').trim(),
          role: field('role') as Role,
          agents: field('agents').split(',').filter(Boolean),
          expiresAt: field('days') ? new Date(Date.now() + Number(field('days')) * day).toISOString() : null,
        });
        return { error, once: data?.createKey.key };
      }}
    >
      <TextInput
        name="application"
        label={t('Application')}
        description={t('A new name creates the application.')}
        required
        data-autofocus
      />
      <Powers />
      <NativeSelect name="days" label={t('Expires')} data={lifetimes} defaultValue="" />
    </FormDialog>
  );
}

function Powers() {
  const [role, setRole] = useInputState('APP');
  const agents = useAgentNames();
  return (
    <>
      <RoleSelect forKey value={role} onChange={setRole} />
      {role === 'APP' && (
        <MultiSelect
          name="agents"
          label={t('Agents')}
          description={t('With none chosen, the key may use every agent.')}
          data={agents}
          searchable
        />
      )}
    </>
  );
}
