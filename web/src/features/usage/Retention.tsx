import { Group, NumberInput, Text } from '@mantine/core';
import { useState } from 'react';
import { useMutation } from 'urql';
import { ApplyRetentionDocument, SetTenantPolicyDocument } from '@/api/generated';
import { t } from '@/i18n';
import { Confirm } from '@/ui/Confirm';
import { Dialog, Opener } from '@/ui/Dialog';
import { Section } from '@/ui/Page';
import { changing, type Subject } from './viewer';

interface Props {
  subject: Subject;
  days: number;
}

export function Retention({ subject, days }: Props) {
  const [{ data: applied }, apply] = useMutation(ApplyRetentionDocument);
  return (
    <Section
      title={t('Retention')}
      aside={
        subject.canWrite && (
          <Group gap="xs">
            {days > 0 && (
              <Confirm
                label={t('Apply it now')}
                consequence={t(
                  'Runs that ended over a day ago are removed for good.|Runs that ended over {count} days ago are removed for good.',
                  { count: days },
                )}
                action={() => apply({ tenant: subject.tenant })}
              />
            )}
            <Opener label={t('Change the retention')}>
              {(close) => <RetentionDialog subject={subject} days={days} onClose={close} />}
            </Opener>
          </Group>
        )
      }
    >
      <Text size="sm">
        {days
          ? t('Runs are removed a day after they end.|Runs are removed {count} days after they end.', { count: days })
          : t('Runs are kept for ever.')}
      </Text>
      <Text size="sm" c="dimmed">
        {t('Waiting runs, the sums of usage and the audit log are never removed.')}
      </Text>
      {applied && (
        <Text size="sm" role="status">
          {t('{count} run was removed.|{count} runs were removed.', { count: applied.applyRetention })}
        </Text>
      )}
    </Section>
  );
}

function RetentionDialog({ subject, days, onClose }: Props & { onClose: () => void }) {
  const [draft, setDraft] = useState<number | string>(days || '');
  const [, setPolicy] = useMutation(SetTenantPolicyDocument);
  const retentionDays = Number(draft);
  const shorter = retentionDays > 0 && (days === 0 || retentionDays < days);
  return (
    <Dialog
      title={t('Change the retention')}
      confirm={t('Save')}
      danger={shorter}
      action={() => changing(subject, setPolicy({ tenant: subject.tenant, input: { retentionDays } }))}
      onClose={onClose}
    >
      <NumberInput
        label={t('Days to keep runs')}
        placeholder={t('For ever')}
        value={draft}
        onChange={setDraft}
        allowNegative={false}
        allowDecimal={false}
        hideControls
        data-autofocus
      />
      {shorter && <Text size="sm">{t('Older runs, with their traces, are removed for good within ten minutes.')}</Text>}
    </Dialog>
  );
}
