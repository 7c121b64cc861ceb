import { Group, SimpleGrid, Text } from '@mantine/core';
import type { DefinitionFragment } from '@/api/generated';
import { useCan } from '@/features/access/session';
import { contentOf, versionOn } from '@/features/definitions/content';
import { t } from '@/i18n';
import { Section } from '@/ui/Page';
import { TextLink } from '@/ui/TextLink';
import { Value } from '@/ui/Value';
import { snippets } from './snippets';

/** How a program calls an agent on this server. */
export default function Calling({ definition }: { definition: DefinitionFragment }) {
  const prod = versionOn(definition, 'prod');
  const input = contentOf(prod ?? versionOn(definition, 'dev')).cases?.[0]?.input ?? { message: 'Hello' };
  const agent = prod ? definition.name : `${definition.name}@dev`;
  return (
    <>
      <Group justify="space-between" gap="xs">
        <Text size="sm" c="dimmed">
          {t('Set PLINTH_API_KEY to the key of an application.')}{' '}
          {!prod && t('This agent is not released, so the key must be allowed to run dev versions.')}
        </Text>
        {useCan('key:write') && <TextLink to="/settings/keys">{t('Create a key')}</TextLink>}
      </Group>
      <SimpleGrid cols={{ base: 1, lg: 2 }} spacing="lg">
        {Object.entries(snippets(location.origin, agent, input)).map(([title, text]) => (
          <Section key={title} title={title}>
            <Value value={text} />
          </Section>
        ))}
      </SimpleGrid>
    </>
  );
}
