import { Button, Group, NativeSelect, Text, TextInput } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import { IconSearch } from '@tabler/icons-react';
import { SearchKnowledgeDocument } from '@/api/generated';
import { useData } from '@/api/useData';
import { t } from '@/i18n';
import { tryJSON } from '@/lib/json';
import { useParameters } from '@/lib/useParameters';
import { Form } from '@/ui/forms';
import { Section } from '@/ui/Page';
import { Empty, Loaded, Nothing } from '@/ui/states';
import { BaseFrame } from './BaseFrame';
import { Legs } from './Legs';
import { PassageCard, Warnings } from './parts';
import { useBaseName } from './paths';

const readFilters = (text: string) => tryJSON(text.trim() || '{}');

export default function SearchPage() {
  const base = useBaseName();
  const [{ query = '', filters = '', top = '' }, change] = useParameters();
  const [typedQuery, setQuery] = useInputState(query);
  const [typedFilters, setFilters] = useInputState(filters);
  const input = {
    knowledgeBase: base,
    query,
    filters: readFilters(filters).value,
    topK: Number(top) || null,
    previews: true,
  };
  const search = useData({ query: SearchKnowledgeDocument, variables: { input }, pause: !query });
  const { error } = readFilters(typedFilters);

  function submit() {
    if (typedQuery.trim() === query && typedFilters === filters) search.refresh();
    else change({ query: typedQuery.trim(), filters: typedFilters });
  }

  return (
    <BaseFrame tab="/search">
      <Form onSubmit={submit}>
        <Group align="flex-start" gap="xs">
          <TextInput label={t('Query')} flex="3 1 240px" value={typedQuery} onChange={setQuery} />
          <TextInput
            label={t('Metadata')}
            placeholder='{"region": "eu"}'
            flex="1 1 180px"
            error={error}
            value={typedFilters}
            onChange={setFilters}
          />
          <NativeSelect
            label={t('Passages')}
            data={[{ value: '', label: t('As set') }, '3', '5', '10', '20', '50']}
            value={top}
            onChange={(event) => change({ top: event.target.value })}
          />
          <Button type="submit" mt={24} loading={search.fetching} disabled={!typedQuery.trim() || Boolean(error)}>
            {t('Search')}
          </Button>
        </Group>
      </Form>
      {query ? (
        <Loaded from={search}>
          {({ searchKnowledge: { degraded, legs, passages } }) => (
            <>
              <Warnings notes={degraded} />
              <Legs base={base} legs={legs} />
              <Section title={t('What an agent gets')}>
                {passages.length === 0 && <Nothing>{t('Nothing was found.')}</Nothing>}
                {passages.map((passage) => (
                  <PassageCard
                    key={passage.id}
                    passage={passage}
                    aside={
                      <Text size="xs" c="dimmed">
                        {passage.score.toFixed(3)}
                      </Text>
                    }
                  />
                ))}
              </Section>
            </>
          )}
        </Loaded>
      ) : (
        <Empty icon={IconSearch} title={t('Try a query, and see how each stage ranks the passages')} />
      )}
    </BaseFrame>
  );
}
