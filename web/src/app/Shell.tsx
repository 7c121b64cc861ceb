import { AppShell, Box, Burger, Group } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { IconPlugConnectedX } from '@tabler/icons-react';
import { errorCode } from '@/api/client';
import { MeDocument, type MeFragment } from '@/api/generated';
import { useData } from '@/api/useData';
import { AccountMenu } from '@/features/access/AccountMenu';
import { Session } from '@/features/access/session';
import { t } from '@/i18n';
import { onDemand } from '@/lib/onDemand';
import { Loaded } from '@/ui/states';
import { Brand } from './Brand';
import { Navigation } from './Navigation';
import { PageOutlet } from './PageOutlet';
import { Preferences } from './Preferences';
import { Search } from './Search';
import classes from './shell.module.css';

const SignInPage = onDemand(() => import('@/features/access/SignInPage'));

export function Shell() {
  // Asking again also notices a lost connection, an ended session and a changed role.
  const session = useData({ query: MeDocument }, 5000);
  if (errorCode(session.error) === 'UNAUTHENTICATED') return <SignInPage />;
  return (
    <Loaded from={session}>
      {({ me }) => (
        <Session value={me}>
          <Frame me={me} offline={Boolean(session.error)} />
        </Session>
      )}
    </Loaded>
  );
}

function Frame({ me, offline }: { me: MeFragment; offline: boolean }) {
  const [opened, { toggle, close }] = useDisclosure();
  return (
    <AppShell
      header={{ height: { base: 48, sm: 0 } }}
      navbar={{ width: 208, breakpoint: 'sm', collapsed: { mobile: !opened } }}
    >
      <a href="#page" className={classes.skip}>
        {t('Skip to the page')}
      </a>
      <AppShell.Header hiddenFrom="sm">
        <Group h="100%" px="md" gap="sm">
          <Burger opened={opened} onClick={toggle} size="sm" aria-label={t('Menu')} />
          <Brand />
        </Group>
      </AppShell.Header>
      <AppShell.Navbar p={8} className={classes.navbar} data-opened={opened}>
        <Group justify="space-between" wrap="nowrap" pl={8} pt={8} pb="xs">
          <Box visibleFrom="sm">
            <Brand />
          </Box>
          <Preferences />
        </Group>
        <Search onNavigate={close} />
        <Navigation onNavigate={close} />
        <AccountMenu me={me} />
      </AppShell.Navbar>
      <AppShell.Main id="page">
        <PageOutlet />
        {offline && (
          <div role="alert" className={classes.offline}>
            <IconPlugConnectedX size={17} />
            {t('The connection is lost. Trying again…')}
          </div>
        )}
      </AppShell.Main>
    </AppShell>
  );
}
