import { ActionIcon, Button, CopyButton, Group, Text } from '@mantine/core';
import { IconCheck, IconCopy } from '@tabler/icons-react';
import { type ReactNode, useMemo, useState } from 'react';
import { t } from '@/i18n';
import { download } from '@/lib/download';
import { prettyJSON } from '@/lib/json';
import classes from './ui.module.css';

const previewLength = 20_000;
const longestShown = 2_000_000;

/** Shows the start of a long text, and says how much is left out. */
export function Clipped({ text, children }: { text: string; children: (shown: string) => ReactNode }) {
  const [whole, setWhole] = useState(false);
  const fits = text.length <= longestShown;
  if (text.length <= previewLength || (whole && fits)) return children(text);
  return (
    <>
      {children(text.slice(0, previewLength))}
      <Group gap="xs" mt="xs">
        <Text size="xs" c="dimmed">
          {t('Showing {shown} of {total} characters.', { shown: previewLength, total: text.length })}
        </Text>
        {fits && (
          <Button size="compact-xs" variant="default" onClick={() => setWhole(true)}>
            {t('Show all')}
          </Button>
        )}
        <Button size="compact-xs" variant="default" onClick={() => download('value.txt', text, 'text/plain')}>
          {t('Download')}
        </Button>
      </Group>
    </>
  );
}

const jsonToken = /("(?:[^"\\]|\\.)*(?:":?|\\?$)|-?\d[\d.eE+-]*|true|false|null)/;

function highlight(json: string): ReactNode {
  if (json.length > previewLength) return json;
  return json.split(jsonToken).map((part, index) => {
    if (index % 2 === 0) return part;
    const kind = part.endsWith(':') ? classes.key : part.startsWith('"') ? classes.string : classes.literal;
    return (
      <span key={index} className={kind}>
        {part}
      </span>
    );
  });
}

// A key, with the lines that are indented under it if it begins a block of text.
const yamlKey = /^( *(?:- )*)([\w.$-]+)(:(?: [|>][+-]?\d?(?:\n(?:\1 .*|$))*|(?= |$)))/gm;

function highlightYAML(yaml: string): ReactNode {
  if (yaml.length > previewLength) return yaml;
  return yaml.split(yamlKey).map((part, index) =>
    index % 4 === 2 ? (
      <span key={index} className={classes.key}>
        {part}
      </span>
    ) : (
      part
    ),
  );
}

export function Copy({ text, className }: { text: string; className?: string }) {
  return (
    <CopyButton value={text}>
      {({ copied, copy }) => (
        <ActionIcon className={className} variant="subtle" color="gray" size="sm" aria-label={t('Copy')} onClick={copy}>
          {copied ? <IconCheck size={14} /> : <IconCopy size={14} />}
        </ActionIcon>
      )}
    </CopyButton>
  );
}

/** A value exactly as it is: text as text, and anything else as JSON. */
export function Value({ value, maxHeight, yaml }: { value: unknown; maxHeight?: number; yaml?: boolean }) {
  const isText = typeof value === 'string';
  const text = useMemo(() => (isText ? value : prettyJSON(value)), [isText, value]);
  return (
    <div className={classes.value} style={{ maxHeight }} tabIndex={maxHeight ? 0 : undefined}>
      <Clipped text={text}>
        {(shown) => <pre>{yaml ? highlightYAML(shown) : isText ? shown : highlight(shown)}</pre>}
      </Clipped>
      <Copy text={text} className={classes.copy} />
    </div>
  );
}
