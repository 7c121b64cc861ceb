import { TextInput } from '@mantine/core';
import { useMe } from '@/features/access/session';
import { t } from '@/i18n';

interface Webhook {
  webhookURL: string;
  webhookSecret: string;
}

/** Where events are sent, which only an admin may say. */
export function WebhookFields({ value, onChange }: { value: Webhook; onChange: (change: Partial<Webhook>) => void }) {
  if (useMe().role !== 'ADMIN') return null;
  return (
    <>
      <TextInput
        label={t('Webhook (optional)')}
        type="url"
        value={value.webhookURL}
        onChange={(event) => onChange({ webhookURL: event.target.value })}
      />
      {value.webhookURL && (
        <TextInput
          label={t('Name of the secret that signs it')}
          required
          withAsterisk={false}
          value={value.webhookSecret}
          onChange={(event) => onChange({ webhookSecret: event.target.value })}
        />
      )}
    </>
  );
}
