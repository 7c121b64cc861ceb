import { Badge, Group, TextInput } from '@mantine/core';
import { useMutation } from 'urql';
import {
  AddMemberDocument,
  CreateTenantDocument,
  InstallationDocument,
  type InstallationQuery,
  RotateMasterKeyDocument,
  SwitchTenantDocument,
  type TenantSettingsFragment,
  UpdateTenantDocument,
} from '@/api/generated';
import { useData } from '@/api/useData';
import { useMe } from '@/features/access/session';
import { t } from '@/i18n';
import { Confirm } from '@/ui/Confirm';
import { type Column, DataTable } from '@/ui/DataTable';
import { Facts } from '@/ui/Facts';
import { Section } from '@/ui/Page';
import { Loaded } from '@/ui/states';
import { RelativeTime, Time } from '@/ui/Time';
import { EditTenant } from './EditTenant';
import { FormDialog } from './FormDialog';
import { Hint } from './parts';
import { privateRanges } from './ranges';
import { SettingsFrame } from './SettingsFrame';

export default function InstallationPage() {
  const installation = useData({ query: InstallationDocument });
  const columns: Column<TenantSettingsFragment>[] = [
    { title: t('Name'), cell: (tenant) => tenant.name },
    {
      title: t('Status'),
      cell: ({ disabled }) => <Badge color={disabled ? 'red' : 'teal'}>{disabled ? t('Disabled') : t('Active')}</Badge>,
    },
    { title: t('Time zone'), cell: (tenant) => tenant.timeZone },
    { title: t('Private addresses'), cell: privateRanges, fit: 'text' },
    { title: t('Created'), cell: (tenant) => <RelativeTime at={tenant.createdAt} /> },
    {
      title: t('Actions'),
      cell: (tenant) => (
        <Group gap="xs" wrap="nowrap">
          <EditTenant tenant={tenant} onDone={installation.refresh} />
          {!tenant.disabled && <Join tenant={tenant} />}
          {tenant.name !== 'default' && <Disable tenant={tenant} />}
        </Group>
      ),
    },
  ];
  return (
    <SettingsFrame>
      <Loaded from={installation}>
        {({ tenants, masterKey }) => (
          <>
            <MasterKey {...masterKey} />
            <Section title={t('Tenants')} aside={<CreateTenant onDone={installation.refresh} />}>
              <DataTable label={t('Tenants')} columns={columns} rows={tenants} rowKey={({ id }) => id} />
            </Section>
          </>
        )}
      </Loaded>
    </SettingsFrame>
  );
}

function CreateTenant({ onDone }: { onDone: () => void }) {
  const [, create] = useMutation(CreateTenantDocument);
  return (
    <FormDialog
      label={t('Create a tenant')}
      primary
      advice={t('This is the key of its admin, and is not shown again. To invite people, join the tenant.')}
      onDone={onDone}
      submit={async (field) => {
        const { data, error } = await create({ name: field('name').trim() });
        return { error, once: data?.createTenant.key };
      }}
    >
      <TextInput name="name" label={t('Name')} required data-autofocus />
    </FormDialog>
  );
}

function Disable({ tenant: { id, name, disabled } }: { tenant: TenantSettingsFragment }) {
  const [, update] = useMutation(UpdateTenantDocument);
  return (
    <Confirm
      label={disabled ? t('Enable') : t('Disable')}
      consequence={t(
        disabled
          ? 'The members and keys of {tenant} are let in again.'
          : 'No member or key of {tenant} is let in until it is enabled again. Its data is kept.',
        { tenant: name },
      )}
      action={() => update({ tenant: id, input: { disabled: !disabled } })}
    />
  );
}

function Join({ tenant }: { tenant: TenantSettingsFragment }) {
  const [, add] = useMutation(AddMemberDocument);
  const [, switchTenant] = useMutation(SwitchTenantDocument);
  const me = useMe();
  if (me.tenants.some(({ id }) => id === tenant.id)) return null;

  async function join() {
    const added = await add({ email: me.name, role: 'ADMIN', tenant: tenant.id });
    const result = added.error ? added : await switchTenant({ tenant: tenant.id });
    if (!result.error) location.assign('/settings');
    return result;
  }

  return (
    <Confirm
      label={t('Join')}
      consequence={t('You become an admin of {tenant}, and its audit log says so.', { tenant: tenant.name })}
      action={join}
    />
  );
}

function MasterKey({ fingerprint, rotatedAt, obstacle }: InstallationQuery['masterKey']) {
  const [, rotate] = useMutation(RotateMasterKeyDocument);
  const button = (
    <Confirm
      label={t('Rotate')}
      disabled={Boolean(obstacle)}
      consequence={t(
        'Every secret is encrypted again under a new key. Back it up, and keep the old one for old backups.',
      )}
      action={() => rotate({})}
    />
  );
  return (
    <Section title={t('Master key')} aside={button}>
      <Facts
        facts={[
          [t('Fingerprint'), fingerprint],
          [t('Last rotated'), rotatedAt ? <Time at={rotatedAt} /> : t('Never')],
        ]}
      />
      {obstacle && <Hint>{obstacle}</Hint>}
    </Section>
  );
}
