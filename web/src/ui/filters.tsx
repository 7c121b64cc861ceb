import { Button, Group, NativeSelect, TextInput } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { IconChevronLeft, IconChevronRight, IconSearch } from '@tabler/icons-react';
import { type ChangeEvent, type ReactNode, useState } from 'react';
import { t } from '@/i18n';
import { useParameters } from '@/lib/useParameters';

const firstPage = { after: null, before: null };
const pageSize = 50;

/** A filter lives in the URL. Changing it goes back to the first page. */
function useFilter(name: string): [string, (value: string) => void] {
  const [parameters, change] = useParameters();
  return [parameters[name] ?? '', (value) => change({ ...firstPage, [name]: value })];
}

export function Filters({ names, children }: { names: readonly string[]; children: ReactNode }) {
  const [parameters, change] = useParameters();
  const clear = () => change({ ...firstPage, ...Object.fromEntries(names.map((name) => [name, null])) });
  return (
    <Group gap="xs" align="flex-end" role="search">
      {children}
      {names.some((name) => parameters[name]) && (
        <Button variant="subtle" size="xs" onClick={clear}>
          {t('Clear filters')}
        </Button>
      )}
    </Group>
  );
}

interface FilterProps {
  name: string;
  label: string;
}

const look = { size: 'xs', flex: '1 1 92px', maw: 170 };

export function ChoiceFilter({
  name,
  label,
  choices,
  unset = t('All'),
}: FilterProps & { choices: Record<string, string>; unset?: string }) {
  const [value, setValue] = useFilter(name);
  // A link may name a choice that is no longer offered, which still filters and so must show.
  const offered = Object.entries({ '': unset, ...choices, ...(value && !(value in choices) && { [value]: value }) });
  return (
    <NativeSelect
      {...look}
      label={label}
      value={value}
      onChange={(event) => setValue(event.target.value)}
      data={offered.map(([choice, text]) => ({ value: choice, label: text }))}
    />
  );
}

export function named(names: string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, name]));
}

/** The props of a field whose text reaches the URL once the typing pauses. */
function useTypedFilter(name: string) {
  const [value, setValue] = useFilter(name);
  const [draft, setDraft] = useState<string>();
  const apply = useDebouncedCallback(setValue, 250);
  return {
    value: draft ?? value,
    onChange: (event: ChangeEvent<HTMLInputElement>) => {
      setDraft(event.target.value);
      apply(event.target.value.trim());
    },
    onBlur: () => {
      apply.flush();
      setDraft(undefined);
    },
  };
}

export function TextFilter({ name, label, type }: FilterProps & { type?: 'date' }) {
  return (
    <TextInput {...look} miw={type && 130} label={label} type={type} placeholder={t('All')} {...useTypedFilter(name)} />
  );
}

export function SearchFilter({ name, label }: FilterProps) {
  const field = useTypedFilter(name);
  return (
    <TextInput
      size="xs"
      w={260}
      aria-label={label}
      placeholder={label}
      leftSection={<IconSearch size={14} />}
      {...field}
    />
  );
}

/** The arguments of a Relay connection for the page that the URL names. */
export function usePage() {
  const [{ after, before }] = useParameters();
  return before ? { last: pageSize, before } : { first: pageSize, after };
}

interface PageInfo {
  hasNextPage: boolean;
  hasPreviousPage: boolean;
  startCursor: string | null;
  endCursor: string | null;
}

export function Pager({ page }: { page: PageInfo }) {
  const [{ after, before }, change] = useParameters();
  if (!page.hasNextPage && !after && !before) return null;
  const turn = (to: Record<string, string | null>) => change({ ...firstPage, ...to }, { push: true });
  return (
    <Group justify="flex-end" gap="xs">
      <Button variant="subtle" size="xs" disabled={!after && !before} onClick={() => turn({})}>
        {t('First page')}
      </Button>
      <Button
        variant="default"
        size="xs"
        leftSection={<IconChevronLeft size={14} />}
        disabled={!page.hasPreviousPage}
        onClick={() => turn({ before: page.startCursor })}
      >
        {t('Previous')}
      </Button>
      <Button
        variant="default"
        size="xs"
        rightSection={<IconChevronRight size={14} />}
        disabled={!page.hasNextPage}
        onClick={() => turn({ after: page.endCursor })}
      >
        {t('Next')}
      </Button>
    </Group>
  );
}

/** Pages through a list that comes newest first, and goes on `after` the ID of its last row. */
export function OlderPager({ rows }: { rows: { id: string }[] }) {
  const [{ after }, change] = useParameters();
  const full = rows.length === pageSize;
  if (!full && !after) return null;
  return (
    <Group justify="flex-end" gap="xs">
      <Button variant="subtle" size="xs" disabled={!after} onClick={() => change(firstPage, { push: true })}>
        {t('First page')}
      </Button>
      <Button
        variant="default"
        size="xs"
        rightSection={<IconChevronRight size={14} />}
        disabled={!full}
        onClick={() => change({ after: rows.at(-1)?.id }, { push: true })}
      >
        {t('Next')}
      </Button>
    </Group>
  );
}
