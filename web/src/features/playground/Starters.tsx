import { Button, Group } from '@mantine/core';
import type { Content } from '@/features/definitions/content';
import { summarize } from '@/lib/json';

const mostOffered = 4;

/** The inputs of an agent's cases, as things to try. */
export function Starters({ agent, onChoose }: { agent: Content; onChoose: (input: unknown) => void }) {
  const inputs = new Map(agent.cases?.map(({ input }) => [summarize(input), input]));
  inputs.delete('');
  return (
    <Group gap="xs" justify="center" maw="100%" mt="xs">
      {[...inputs].slice(0, mostOffered).map(([text, input]) => (
        <Button key={text} variant="default" size="xs" radius="xl" maw="100%" onClick={() => onChoose(input)}>
          {text.length > 60 ? `${text.slice(0, 60)}…` : text}
        </Button>
      ))}
    </Group>
  );
}
