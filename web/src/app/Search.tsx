import { Kbd, UnstyledButton } from '@mantine/core';
import { useDisclosure, useHotkeys, useOs } from '@mantine/hooks';
import { IconSearch } from '@tabler/icons-react';
import { t } from '@/i18n';
import { onDemand } from '@/lib/onDemand';
import classes from './shell.module.css';

const Palette = onDemand(() => import('./Palette'));

/** Opens the command palette. */
export function Search({ onNavigate }: { onNavigate: () => void }) {
  const [opened, { open, close }] = useDisclosure();
  useHotkeys([['mod+K', open]], [], true);
  return (
    <>
      <UnstyledButton className={classes.search} aria-haspopup="dialog" onClick={open}>
        <IconSearch size={15} />
        {t('Go to…')}
        <Kbd size="xs" ml="auto" aria-hidden>
          {useOs() === 'macos' ? '⌘ K' : 'Ctrl K'}
        </Kbd>
      </UnstyledButton>
      {opened && <Palette onClose={close} onNavigate={onNavigate} />}
    </>
  );
}
