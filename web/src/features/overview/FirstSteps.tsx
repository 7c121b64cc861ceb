import { Button, Code, Group, Paper, Stack, Text, ThemeIcon } from '@mantine/core';
import { IconCheck } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import type { FirstStepsQuery } from '@/api/generated';
import { type Permission, useMe } from '@/features/access/session';
import { editorPath } from '@/features/definitions/kinds';
import { t } from '@/i18n';
import { onDemand } from '@/lib/onDemand';

const ConnectModel = onDemand(async () => ({ default: (await import('@/features/models/ConnectModel')).ConnectModel }));

interface Step {
  title: string;
  about: string;
  done: boolean;
  action: ReactNode;
  needs: Permission;
}

/** Guides a tenant that has no run yet to its first. */
export function FirstSteps({ models, agents, onStep }: FirstStepsQuery & { onStep: () => void }) {
  const { permissions } = useMe();
  const link = (label: string, to: string) => (
    <Button component={Link} to={to} size="xs">
      {label}
    </Button>
  );
  const steps: Step[] = [
    {
      title: t('Connect a model'),
      about: t('Choose a vendor, paste its key, and name one of its models.'),
      done: models.totalCount > 0,
      action: <ConnectModel onDone={onStep} />,
      needs: 'endpoint:write',
    },
    {
      title: t('Write an agent'),
      about: t('A name, a model and a few instructions are enough to begin with.'),
      done: agents.totalCount > 0,
      action: link(t('New agent'), editorPath({ kind: 'Agent', from: 'guide' })),
      needs: 'definition:write',
    },
    {
      title: t('Talk to it'),
      about: t('Each run of an agent appears here as it starts, with its whole trace.'),
      done: false,
      action: link(t('Start the first run'), '/playground'),
      needs: 'run:start',
    },
  ];
  // An agent of plain steps needs no model.
  const next = steps.findLastIndex(({ done }) => done) + 1;

  return (
    <Stack component="section" aria-label={t('First steps')} gap="sm" maw={760}>
      {steps.map(({ title, about, done, action, needs }, index) => (
        <Paper key={title} withBorder p="md">
          <Group gap="md">
            <ThemeIcon radius="xl" variant="light" color={done ? 'teal' : index === next ? 'indigo' : 'gray'}>
              {done ? <IconCheck size={16} role="img" aria-label={t('Done')} /> : index + 1}
            </ThemeIcon>
            <Stack gap={2} flex="1 1 220px">
              <Text fw={600}>{title}</Text>
              <Text size="sm" c="dimmed">
                {about}
              </Text>
            </Stack>
            {index === next &&
              (permissions.includes(needs) ? action : <Text size="sm">{t('Ask an admin to do this.')}</Text>)}
          </Group>
        </Paper>
      ))}
      <Text size="sm" c="dimmed" mt="xs">
        {t('Or keep it all as files in your repository:')}
      </Text>
      <Code block>{'plinth init\nplinth apply -f .'}</Code>
    </Stack>
  );
}
