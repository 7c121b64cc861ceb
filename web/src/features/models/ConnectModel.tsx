import { Checkbox, Group, NativeSelect, PasswordInput, Text, TextInput } from '@mantine/core';
import { IconPlus } from '@tabler/icons-react';
import { useState } from 'react';
import { useMutation } from 'urql';
import { refusal } from '@/api/client';
import { ApplyDocument, SetSecretDocument, TakenNamesDocument, type TakenNamesQuery } from '@/api/generated';
import { nodesOf, useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { t } from '@/i18n';
import { Dialog, Opener } from '@/ui/Dialog';

const vendors: Record<string, { label: string; needsURL?: boolean }> = {
  openai: { label: 'OpenAI' },
  anthropic: { label: 'Anthropic' },
  gemini: { label: 'Gemini' },
  deepseek: { label: 'DeepSeek' },
  qwen: { label: 'Qwen' },
  azure: { label: 'Azure OpenAI', needsURL: true },
  ollama: { label: 'Ollama' },
  vllm: { label: 'vLLM' },
  'llama.cpp': { label: 'llama.cpp', needsURL: true },
  other: { label: t('Another that speaks OpenAI’s protocol'), needsURL: true },
};
const connected = 'Provider/';

function freeName(wanted: string, taken: string[]): string {
  let name = wanted;
  for (let number = 2; taken.includes(name); number++) name = `${wanted}-${number}`;
  return name;
}

/** Adds a chat model, with its provider and its key. It replaces nothing, so production stays as it is. */
export function ConnectModel({ onDone }: { onDone: () => void }) {
  const allowed = useCan('endpoint:write');
  const { data } = useData({ query: TakenNamesDocument, pause: !allowed }, 10_000);
  if (!allowed) return null;
  return (
    <Opener label={t('Connect a model')} icon={<IconPlus size={15} />} primary disabled={!data}>
      {(close) => data && <ModelDialog names={data} onDone={onDone} onClose={close} />}
    </Opener>
  );
}

function ModelDialog({ names, onDone, onClose }: { names: TakenNamesQuery; onDone: () => void; onClose: () => void }) {
  const named = (...kinds: string[]) =>
    nodesOf(names.definitions).flatMap(({ kind, name }) => (kinds.includes(kind) ? [name] : []));
  const models = named('Model', 'ModelRoute');
  // As they were at first, so that a second attempt sets the same secret again.
  const [secrets] = useState(nodesOf(names.secrets).map(({ name }) => name));
  const [form, setForm] = useState({ vendor: 'openai', baseURL: '', key: '', id: '', name: freeName('chat', models) });
  const [capabilities, setCapabilities] = useState(['tools']);
  const [, setSecret] = useMutation(SetSecretDocument);
  const [, apply] = useMutation(ApplyDocument);
  const vendor = vendors[form.vendor];

  async function save() {
    const [name, key] = [form.name.trim(), form.key.trim()];
    if (models.includes(name)) return refusal(t('{name} exists already. Choose another name.', { name }));
    const preset = form.vendor === 'other' ? undefined : form.vendor;
    const provider = vendor
      ? freeName(preset?.replace('.', '-') ?? 'vendor', named('Provider'))
      : form.vendor.slice(connected.length);
    const definitions: object[] = [{ kind: 'Model', name, provider, id: form.id.trim(), capabilities }];
    if (vendor) {
      const secret = freeName(`${provider}-key`, secrets);
      const stored = key ? await setSecret({ name: secret, value: key }) : undefined;
      if (stored?.error) return stored;
      const baseURL = form.baseURL.trim() || undefined;
      definitions.push({ kind: 'Provider', name: provider, preset, baseURL, apiKey: stored && { secret } });
    }
    const { data, error } = await apply({
      input: { files: [{ path: 'model.json', content: JSON.stringify(definitions) }] },
    });
    if (!data) return { error };
    if (!data.apply.ok) return refusal(data.apply.problems.map(({ message }) => message).join('\n'));
    onDone();
    return {};
  }

  const field = (name: keyof typeof form) => ({
    value: form[name],
    withAsterisk: false,
    onChange: (event: { target: { value: string } }) => setForm({ ...form, [name]: event.target.value }),
  });
  const existing = nodesOf(names.definitions).filter(({ kind, archived }) => kind === 'Provider' && !archived);
  const choices = [
    ...Object.entries(vendors).map(([value, { label }]) => ({ value, label })),
    ...existing.map(({ name }) => ({ value: connected + name, label: t('{name} (connected)', { name }) })),
  ];
  return (
    <Dialog title={t('Connect a model')} confirm={t('Connect')} action={save} onClose={onClose}>
      <NativeSelect label={t('Provider')} data={choices} data-autofocus {...field('vendor')} />
      {vendor && (
        <>
          <TextInput
            label={t('Address')}
            type="url"
            required={vendor.needsURL}
            placeholder={vendor.needsURL ? 'https://…/v1' : t('The vendor’s usual one')}
            {...field('baseURL')}
          />
          <PasswordInput
            label={t('API key')}
            description={t('It is stored as a secret. A local server may need none.')}
            autoComplete="new-password"
            visibilityToggleButtonProps={{ 'aria-label': t('Show or hide') }}
            {...field('key')}
          />
        </>
      )}
      <Group grow align="flex-start">
        <TextInput label={t('Model ID')} description={t('The vendor’s name for it')} required {...field('id')} />
        <TextInput label={t('Name')} description={t('What your agents call it')} required {...field('name')} />
      </Group>
      <Checkbox.Group label={t('Capabilities')} value={capabilities} onChange={setCapabilities}>
        <Group mt={6}>
          <Checkbox value="tools" label={t('Calls tools')} />
          <Checkbox value="vision" label={t('Reads images')} />
        </Group>
      </Checkbox.Group>
      <Text size="xs" c="dimmed">
        {t('Prices, limits and other settings are in its definition.')}
      </Text>
    </Dialog>
  );
}
