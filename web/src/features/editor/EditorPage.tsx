import { Badge, Box, Button, Stack, Text } from '@mantine/core';
import { useDebouncedValue, useHotkeys } from '@mantine/hooks';
import { IconLock } from '@tabler/icons-react';
import { useMemo, useRef, useState } from 'react';
import { useNavigate } from 'react-router';
import { ExportedDefinitionsDocument, PlanApplyDocument, ScriptedModelsDocument } from '@/api/generated';
import { useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { definitionPath, kinds, ownLists } from '@/features/definitions/kinds';
import { t } from '@/i18n';
import { useParameters } from '@/lib/useParameters';
import { CodeEditor, type CodeEditorHandle } from '@/ui/CodeEditor';
import { Confirm } from '@/ui/Confirm';
import { PageHeader } from '@/ui/Page';
import { Empty, Loaded, Placeholder, Refusal } from '@/ui/states';
import { definitionLanguage } from './language';
import { Problems } from './Problems';
import { SaveDialog } from './SaveDialog';
import { template } from './templates';
import { useDraft } from './useDraft';

export default function EditorPage() {
  const [{ kind = 'Agent', name }] = useParameters();
  const [attempt, setAttempt] = useState(0);
  if (!useCan('definition:write')) return <Empty icon={IconLock} title={t('Your role does not allow this')} />;
  const shared = { kind, onDiscard: () => setAttempt(attempt + 1) };
  const key = `${kind}/${name ?? ''}/${attempt}`;
  return name ? <Existing key={key} name={name} {...shared} /> : <Fresh key={key} {...shared} />;
}

interface Target {
  kind: string;
  name?: string;
  onDiscard: () => void;
}

function Existing(target: Target) {
  const variables = { kind: target.kind, name: target.name };
  const exported = useData({ query: ExportedDefinitionsDocument, variables, requestPolicy: 'network-only' }, 5000);
  return (
    <Loaded from={exported}>
      {({ export: [saved] }) => <Editor {...target} saved={saved?.yaml ?? ''} version={saved?.version} />}
    </Loaded>
  );
}

function Fresh(target: Target) {
  const { data, error } = useData({ query: ScriptedModelsDocument, requestPolicy: 'network-only' });
  if (!data && !error) return <Placeholder />;
  const model = data?.modelOverview.models.find(({ type }) => type === 'chat');
  return <Editor {...target} saved={template(target.kind, model?.name)} />;
}

const asInput = (content: string) => ({ files: [{ path: 'editor.yaml', content }] });

function Editor({ kind, name, saved, version, onDiscard }: Target & { saved: string; version?: number }) {
  const navigate = useNavigate();
  const [{ from }] = useParameters();
  const draft = useDraft(`${kind}/${name ?? ''}`, { text: saved, base: version });
  const [settled] = useDebouncedValue(draft.text, 400);
  const check = useData({ query: PlanApplyDocument, variables: { input: asInput(settled) } });
  const problems = check.data?.diff.problems;
  const inPlace = useMemo(() => problems?.filter(({ line }) => line > 0), [problems]);
  const editor = useRef<CodeEditorHandle>(null);
  const [saving, setSaving] = useState(false);
  useHotkeys([['mod+S', () => setSaving(true)]], [], true);

  const edited = draft.text !== saved;
  const overtaken =
    draft.base === version
      ? undefined
      : t('Version {number} was saved after you began. Saving replaces it with your text.', {
          number: String(version),
        });
  return (
    <Stack p={{ base: 'md', md: 'lg' }} gap="sm" h={{ base: 'calc(100dvh - 48px)', sm: '100dvh' }} mih={480}>
      <PageHeader
        parent={
          name
            ? { label: name, to: definitionPath({ kind, name }) }
            : (ownLists[kind] ?? { label: t('Definitions'), to: '/definitions' })
        }
        title={name ? t('Edit') : t('New definition')}
        badges={
          <>
            <Badge color="gray">{kinds[kind]}</Badge>
            {edited && <Badge color="yellow">{draft.restored ? t('Restored draft') : t('Not saved')}</Badge>}
          </>
        }
        actions={
          <>
            {edited && (
              <Confirm
                label={t('Discard edits')}
                consequence={t('Your edits are dropped, and the text goes back to what is saved.')}
                action={() => {
                  draft.forget();
                  onDiscard();
                  return Promise.resolve({});
                }}
              />
            )}
            <Button
              size="xs"
              aria-haspopup="dialog"
              disabled={Boolean(name) && !edited}
              onClick={() => setSaving(true)}
            >
              {t('Review changes')}
            </Button>
          </>
        }
      />
      <Box flex={1} mih={0}>
        <CodeEditor
          ref={editor}
          label={t('Definition')}
          initial={draft.text}
          onChange={draft.write}
          language={definitionLanguage}
          problems={inPlace}
        />
      </Box>
      <Refusal error={check.error} />
      <Problems problems={problems ?? []} onGoTo={(line) => editor.current?.goTo(line)} />
      <Text size="xs" c="dimmed">
        {t('Ctrl+Space suggests fields, Ctrl+S reviews the changes, and Esc then Tab leaves the editor.')}{' '}
        {t('Comments are not kept. If this definition lives in a repository, change it there too.')}
      </Text>
      {saving && (
        <SaveDialog
          input={asInput(draft.text)}
          caution={overtaken}
          onClose={() => setSaving(false)}
          onSaved={(changes) => {
            draft.forget();
            const shown = changes.find((change) => change.kind === kind) ?? changes[0];
            if (shown) void navigate(from === 'guide' ? '/' : definitionPath(shown));
          }}
        />
      )}
    </Stack>
  );
}
