import { ActionIcon, Button, FileButton, Group, Pill, Switch, Text, Textarea } from '@mantine/core';
import { IconPhoto, IconSend2 } from '@tabler/icons-react';
import { type ChangeEvent, type ClipboardEvent, type KeyboardEvent, useRef, useState } from 'react';
import { t } from '@/i18n';
import { fieldsOf, messageOf, prettyJSON, tryJSON } from '@/lib/json';
import { Form, JSONArea } from '@/ui/forms';

const imageTypes = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

interface Props {
  /** An input to start from. Give the component a new key to start again. */
  initial: unknown;
  onSend: (input: unknown, images: File[]) => Promise<boolean>;
}

/** Takes a message, or a run's whole input as JSON. What could not be sent stays in the field. */
export function Composer({ initial, onSend }: Props) {
  const message = initial == null ? '' : messageOf(fieldsOf(initial));
  const [text, setText] = useState(message ?? prettyJSON(initial));
  const [asJSON, setAsJSON] = useState(message === undefined);
  const [images, setImages] = useState<File[]>([]);
  const resetChooser = useRef<() => void>(null);
  const [sending, setSending] = useState(false);
  const input = asJSON ? tryJSON(text) : { value: { message: text }, error: undefined };
  const ready = text.trim() !== '' && !input.error && !sending;

  async function send() {
    if (!ready) return;
    setSending(true);
    if (await onSend(input.value, images)) {
      setText((current) => (current === text ? '' : current));
      setImages((current) => current.filter((image) => !images.includes(image)));
    }
    setSending(false);
  }

  function attach(files: File[]) {
    setImages([...images, ...files]);
    resetChooser.current?.();
  }

  function onPaste({ clipboardData }: ClipboardEvent) {
    // Text copied from an office program comes with a picture of itself.
    if (clipboardData.types.includes('text/plain')) return;
    attach([...clipboardData.files].filter(({ type }) => imageTypes.includes(type)));
  }

  function onKeyDown(event: KeyboardEvent) {
    // With an input method, as for Chinese, Enter may only be choosing a word.
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    void send();
  }

  const field = {
    value: text,
    onChange: (event: ChangeEvent<HTMLTextAreaElement>) => setText(event.target.value),
    onKeyDown,
    onPaste,
  };
  return (
    <Form onSubmit={send}>
      {images.length > 0 && (
        <Pill.Group>
          {images.map((image, index) => (
            <Pill
              key={index}
              withRemoveButton
              removeButtonProps={{ 'aria-label': t('Remove'), 'aria-hidden': false, tabIndex: 0 }}
              onRemove={() => setImages(images.toSpliced(index, 1))}
            >
              {image.name}
            </Pill>
          ))}
        </Pill.Group>
      )}
      {asJSON ? (
        <JSONArea {...field} aria-label={t('Input')} placeholder='{"message": "…"}' />
      ) : (
        <Textarea
          {...field}
          aria-label={t('Message')}
          placeholder={t('Message')}
          autosize
          minRows={2}
          maxRows={8}
          autoFocus
        />
      )}
      <Group gap="sm">
        <FileButton multiple accept={imageTypes.join()} onChange={attach} resetRef={resetChooser}>
          {(props) => (
            <ActionIcon
              {...props}
              variant="default"
              size={30}
              aria-label={t('Attach images')}
              title={t('Attach images')}
            >
              <IconPhoto size={16} />
            </ActionIcon>
          )}
        </FileButton>
        <Switch
          size="xs"
          label={t('JSON input')}
          checked={asJSON}
          onChange={(event) => setAsJSON(event.target.checked)}
        />
        <Text size="xs" c="dimmed" visibleFrom="sm">
          {t('Enter sends, and Shift+Enter starts a new line.')}
        </Text>
        <Button type="submit" size="xs" ml="auto" disabled={!ready} rightSection={<IconSend2 size={15} />}>
          {t('Send')}
        </Button>
      </Group>
    </Form>
  );
}
