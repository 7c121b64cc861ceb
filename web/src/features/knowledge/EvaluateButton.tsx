import { FileInput, Text, TextInput } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import { IconChartBar, IconUpload } from '@tabler/icons-react';
import { useState } from 'react';
import { useMutation } from 'urql';
import { EvaluateKnowledgeDocument } from '@/api/generated';
import { useCan } from '@/features/access/session';
import { t } from '@/i18n';
import { Dialog, Opener } from '@/ui/Dialog';

const parts = [
  { name: 'corpus', label: t('Documents'), file: 'corpus.jsonl' },
  { name: 'queries', label: t('Queries'), file: 'queries.jsonl' },
  { name: 'qrels', label: t('Which documents answer each query'), file: 'qrels/test.tsv' },
] as const;

export function EvaluateButton({ base }: { base: string }) {
  if (!useCan('knowledge:write')) return null;
  return (
    <Opener label={t('Evaluate')} icon={<IconChartBar size={15} />} primary>
      {(close) => <EvaluateDialog base={base} onClose={close} />}
    </Opener>
  );
}

function EvaluateDialog({ base, onClose }: { base: string; onClose: () => void }) {
  const [name, setName] = useInputState('');
  const [files, setFiles] = useState<Partial<Record<(typeof parts)[number]['name'], File | null>>>({});
  const [, evaluate] = useMutation(EvaluateKnowledgeDocument);
  const { corpus, queries, qrels } = files;
  const chosen = corpus && queries && qrels && { corpus, queries, qrels };
  return (
    <Dialog
      title={t('Evaluate')}
      confirm={t('Start the evaluation')}
      disabled={!chosen}
      action={async () => (chosen ? evaluate({ base, name, ...chosen }) : {})}
      onClose={onClose}
    >
      <Text size="sm">
        {t('A test collection in the BEIR layout is loaded into a scratch copy. Your documents stay as they are.')}
      </Text>
      <TextInput label={t('Name')} required withAsterisk={false} data-autofocus value={name} onChange={setName} />
      {parts.map(({ name, label, file }) => (
        <FileInput
          key={name}
          label={label}
          placeholder={file}
          leftSection={<IconUpload size={15} />}
          value={files[name] ?? null}
          onChange={(picked) => setFiles({ ...files, [name]: picked })}
        />
      ))}
    </Dialog>
  );
}
