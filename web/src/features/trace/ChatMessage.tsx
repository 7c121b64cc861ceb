import { Badge, Code, Group, Stack, Text } from '@mantine/core';
import { t } from '@/i18n';
import { tryJSON } from '@/lib/json';
import { Images } from '@/ui/Images';
import { Prose } from '@/ui/Prose';
import { Value } from '@/ui/Value';
import type { Message } from './spans';
import classes from './trace.module.css';

const roles = { system: t('System'), user: t('User'), assistant: t('Assistant'), tool: t('Tool result') };

/** Text that may be JSON, which is easier to read when it is laid out. */
function Structured({ text }: { text: string }) {
  const { value } = tryJSON(text);
  return <Value value={typeof value === 'object' && value !== null ? value : text} />;
}

export function ChatMessage({ message }: { message: Message }) {
  const { role, text, images, toolCalls, reasoning } = message;
  const isData = role === 'tool' || text?.startsWith('{');
  return (
    <Stack gap={6} className={classes.message} data-role={role}>
      <Group gap="xs">
        <Text size="xs" fw={600} c="dimmed">
          {roles[role]}
        </Text>
        {message.toolName && <Code>{message.toolName}</Code>}
        {message.isError && <Badge color="red">{t('Error')}</Badge>}
      </Group>
      {reasoning?.text && (
        <details>
          <summary>{t('Reasoning')}</summary>
          <Prose value={reasoning.text} />
        </details>
      )}
      {text && (isData ? <Structured text={text} /> : <Prose value={text} />)}
      <Images sources={images} />
      {toolCalls?.map((call, index) => (
        <Stack key={index} gap={4}>
          <Text size="sm">
            {t('Calls')} <Code>{call.name}</Code>
          </Text>
          <Structured text={call.arguments} />
        </Stack>
      ))}
    </Stack>
  );
}
