import { Group, Image } from '@mantine/core';
import { t } from '@/i18n';
import { Value } from './Value';

const onThisServer = /^(data:image\/|\/files\/att_\w+$)/;

/** The images of a message. One that lives elsewhere is shown as its address, and never fetched. */
export function Images({ sources, height = 240 }: { sources: string[] | undefined; height?: number }) {
  if (!sources?.length) return null;
  return (
    <Group gap={6} align="flex-start" my={4}>
      {sources.map((source, index) =>
        onThisServer.test(source) ? (
          <Image
            key={index}
            src={source}
            alt={t('Attached image')}
            mah={height}
            w="auto"
            maw="100%"
            radius="sm"
            fit="contain"
          />
        ) : (
          <Value key={index} value={source} />
        ),
      )}
    </Group>
  );
}
