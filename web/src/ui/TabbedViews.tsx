import { Badge, Stack, Tabs } from '@mantine/core';
import { type ReactNode } from 'react';
import { useParameters } from '@/lib/useParameters';

interface View {
  label: string;
  /** How many things in it want attention. */
  count?: number;
  content: ReactNode;
}

/** Tabs whose choice lives in the address. The first is the default. */
export function TabbedViews({ views }: { views: Record<string, View | false> }) {
  const [{ tab }, change] = useParameters();
  const offered = Object.entries(views).filter((entry): entry is [string, View] => entry[1] !== false);
  const [name = '', view] = offered.find(([key]) => key === tab) ?? offered[0] ?? [];
  return (
    <Tabs value={name} onChange={(next) => change({ tab: next, after: null })}>
      <Tabs.List mb="lg">
        {offered.map(([key, { label, count }]) => (
          <Tabs.Tab
            key={key}
            value={key}
            rightSection={
              Boolean(count) && (
                <Badge color="yellow" size="sm">
                  {count}
                </Badge>
              )
            }
          >
            {label}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      <Tabs.Panel key={name} value={name}>
        <Stack gap="lg">{view?.content}</Stack>
      </Tabs.Panel>
    </Tabs>
  );
}
