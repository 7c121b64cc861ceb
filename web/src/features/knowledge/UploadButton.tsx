import { Alert, Button, FileInput, Group, Modal, PasswordInput, Progress, TextInput } from '@mantine/core';
import { useDisclosure, useInputState } from '@mantine/hooks';
import { IconUpload } from '@tabler/icons-react';
import { useState } from 'react';
import { useMutation } from 'urql';
import { errorMessage } from '@/api/client';
import { AddDocumentDocument } from '@/api/generated';
import { t } from '@/i18n';
import { tryJSON } from '@/lib/json';
import { Form, JSONArea } from '@/ui/forms';

interface Props {
  base: string;
  onAdded: () => void;
}

export function UploadButton(props: Props) {
  const [opened, { open, close }] = useDisclosure();
  return (
    <>
      <Button size="xs" leftSection={<IconUpload size={14} />} aria-haspopup="dialog" onClick={open}>
        {t('Add documents')}
      </Button>
      <Modal opened={opened} onClose={close} title={t('Add documents')}>
        <UploadForm {...props} onDone={close} />
      </Modal>
    </>
  );
}

function UploadForm({ base, onAdded, onDone }: Props & { onDone: () => void }) {
  const [files, setFiles] = useState<File[]>([]);
  const [metadata, setMetadata] = useInputState('');
  const [expiry, setExpiry] = useInputState('');
  const [password, setPassword] = useInputState('');
  const [sent, setSent] = useState<number>();
  const [refusals, setRefusals] = useState<{ file: File; message: string }[]>([]);
  const [, add] = useMutation(AddDocumentDocument);
  const parsed = tryJSON(metadata.trim() || '{}');

  async function upload() {
    const refused = [];
    const expiresAt = expiry ? new Date(expiry).toISOString() : null;
    for (const [index, file] of files.entries()) {
      setSent(index);
      const { error } = await add({ base, file, metadata: parsed.value, expiresAt, password });
      if (error) refused.push({ file, message: errorMessage(error) });
      onAdded();
    }
    setSent(undefined);
    setRefusals(refused);
    setFiles(refused.map(({ file }) => file));
    if (refused.length === 0) onDone();
  }

  return (
    <Form onSubmit={upload}>
      <FileInput
        multiple
        label={t('Files')}
        description={t('PDF, Word, HTML, Markdown, text or images. A name that exists gets a new version.')}
        placeholder={t('Choose files')}
        value={files}
        onChange={setFiles}
      />
      <JSONArea
        label={t('Metadata')}
        placeholder='{"region": "eu"}'
        minRows={1}
        value={metadata}
        onChange={setMetadata}
      />
      <Group grow align="flex-start">
        <TextInput type="datetime-local" label={t('Expires')} value={expiry} onChange={setExpiry} />
        <PasswordInput label={t('PDF password')} autoComplete="new-password" value={password} onChange={setPassword} />
      </Group>
      {sent !== undefined && <Progress value={(100 * sent) / files.length} aria-label={t('Upload')} />}
      {refusals.map(({ file, message }) => (
        <Alert key={file.name} color="red" p="xs" title={file.name}>
          {message}
        </Alert>
      ))}
      <Group justify="flex-end">
        <Button type="submit" loading={sent !== undefined} disabled={files.length === 0 || Boolean(parsed.error)}>
          {t('Upload')}
        </Button>
      </Group>
    </Form>
  );
}
