import { Checkbox, NativeSelect, SimpleGrid, Stack, Text, TextInput } from '@mantine/core';
import { IconArrowsSplit } from '@tabler/icons-react';
import { useState } from 'react';
import { useNavigate } from 'react-router';
import { useMutation } from 'urql';
import { type GuardedMetric, StartRolloutDocument, type StickyBy } from '@/api/generated';
import { WebhookFields } from '@/features/settings/WebhookFields';
import { t } from '@/i18n';
import { Dialog, Opener } from '@/ui/Dialog';
import { guarded, units } from './names';

const defaults = {
  stages: '10, 50',
  stickyBy: 'CONVERSATION' as StickyBy,
  guard: Object.keys(guarded).filter((metric) => metric !== 'VALIDATOR_FAILURES'),
  stageUnits: '200',
  stageMinutes: '10',
  promoteUnits: '1000',
  manual: false,
  slowSeconds: '',
  costlyAbove: '',
  waitSeconds: '',
  webhookURL: '',
  webhookSecret: '',
};

/** Starts a rollout of an approved review, and opens it. */
export function StartCanary({ reviewID }: { reviewID: string }) {
  return (
    <Opener label={t('Promote with a canary')} icon={<IconArrowsSplit size={15} />}>
      {(close) => <PolicyDialog reviewID={reviewID} onClose={close} />}
    </Opener>
  );
}

function PolicyDialog({ reviewID, onClose }: { reviewID: string; onClose: () => void }) {
  const [form, setForm] = useState(defaults);
  const [, start] = useMutation(StartRolloutDocument);
  const navigate = useNavigate();
  const change = (changes: Partial<typeof form>) => setForm({ ...form, ...changes });

  async function submit() {
    const policy = {
      stages: form.stages.match(/\d+/g)?.map(Number) ?? [],
      stickyBy: form.stickyBy,
      guard: form.guard as GuardedMetric[],
      stageUnits: Number(form.stageUnits),
      stageSeconds: Number(form.stageMinutes) * 60,
      promoteUnits: Number(form.promoteUnits),
      manual: form.manual,
      slowMs: form.slowSeconds ? Number(form.slowSeconds) * 1000 : null,
      costlyAbove: form.costlyAbove ? Number(form.costlyAbove) : null,
      waitSeconds: form.waitSeconds ? Number(form.waitSeconds) : null,
      notify: form.webhookURL ? { url: form.webhookURL, secret: form.webhookSecret } : null,
    };
    const { data, error } = await start({ reviewID, policy });
    if (data) await navigate(`/rollouts/${data.startRollout.id}`);
    return { error };
  }

  const count = (name: 'stageUnits' | 'stageMinutes' | 'promoteUnits', label: string, min: number) => (
    <TextInput
      type="number"
      required
      withAsterisk={false}
      min={min}
      label={label}
      value={form[name]}
      onChange={(event) => change({ [name]: event.target.value })}
    />
  );
  const optional = (name: 'slowSeconds' | 'costlyAbove' | 'waitSeconds', label: string, unset: string) => (
    <TextInput
      type="number"
      min={0}
      step={name === 'waitSeconds' ? 1 : 'any'}
      label={label}
      placeholder={unset}
      value={form[name]}
      onChange={(event) => change({ [name]: event.target.value })}
    />
  );
  return (
    <Dialog
      title={t('Promote with a canary')}
      confirm={t('Start the canary')}
      size="lg"
      disabled={form.guard.length === 0}
      action={submit}
      onClose={onClose}
    >
      <Text size="sm">
        {t(
          'This changes production: a share of its traffic goes to the candidate, stage by stage. A worse version is rolled back by itself.',
        )}
      </Text>
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <TextInput
          data-autofocus
          required
          withAsterisk={false}
          pattern="\s*\d+%?([,，\s]+\d+%?)*\s*"
          label={t('Stages')}
          description={t('Rising percentages, up to 50')}
          value={form.stages}
          onChange={(event) => change({ stages: event.target.value })}
        />
        <NativeSelect
          label={t('Unit')}
          description={t('What keeps meeting the same version')}
          data={Object.entries(units).map(([value, label]) => ({ value, label }))}
          value={form.stickyBy}
          onChange={(event) => change({ stickyBy: event.target.value as StickyBy })}
        />
      </SimpleGrid>
      <SimpleGrid cols={{ base: 1, xs: 3 }}>
        {count('stageUnits', t('Units per stage'), 1)}
        {count('stageMinutes', t('Minutes per stage'), 0)}
        {count('promoteUnits', t('Units before promotion'), 1)}
      </SimpleGrid>
      <Checkbox.Group label={t('Roll back on')} value={form.guard} onChange={(guard) => change({ guard })}>
        <SimpleGrid cols={{ base: 2, xs: 3 }} verticalSpacing="xs" mt={6}>
          {Object.entries(guarded).map(([metric, { label }]) => (
            <Checkbox key={metric} value={metric} label={label} />
          ))}
        </SimpleGrid>
      </Checkbox.Group>
      <Checkbox
        mt="xs"
        label={t('Promote only on a person’s word')}
        checked={form.manual}
        onChange={(event) => change({ manual: event.target.checked })}
      />
      <details>
        <summary>{t('More options')}</summary>
        <Stack gap="sm" mt="xs">
          <SimpleGrid cols={{ base: 1, xs: 3 }}>
            {optional('slowSeconds', t('Slow above, in seconds'), t('Learned'))}
            {optional('costlyAbove', t('Costly above'), t('Learned'))}
            {optional('waitSeconds', t('Seconds to wait for a run'), '60')}
          </SimpleGrid>
          <WebhookFields value={form} onChange={change} />
        </Stack>
      </details>
    </Dialog>
  );
}
