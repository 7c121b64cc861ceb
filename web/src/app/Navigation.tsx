import { Badge, NavLink, Stack, Text } from '@mantine/core';
import { NavLink as RouteLink } from 'react-router';
import { PendingCountDocument } from '@/api/generated';
import { useData } from '@/api/useData';
import { preloadPage } from './pages';
import { usePlaces } from './places';
import classes from './shell.module.css';

export function Navigation({ onNavigate }: { onNavigate: () => void }) {
  const pending = useData({ query: PendingCountDocument }, 5000).data;
  const counts: Record<string, number | undefined> = {
    '/inbox': pending?.waits.totalCount,
    '/tests': pending?.alerts.length,
    '/reviews': pending?.reviews.filter(({ approval }) => approval.allowed).length,
  };
  return (
    <Stack gap={0} className={classes.places}>
      {usePlaces().map(({ title, places }) => (
        <Stack key={title ?? ''} gap={0} role="group" aria-label={title}>
          {title && (
            <Text size="xs" c="dimmed" fw={550} className={classes.group} aria-hidden>
              {title}
            </Text>
          )}
          {places.map(({ to, label, icon: Picture }) => (
            <NavLink
              key={to}
              component={RouteLink}
              to={to}
              label={label}
              leftSection={<Picture size={17} />}
              rightSection={counts[to] ? <Badge color="yellow">{counts[to]}</Badge> : null}
              className={classes.link}
              onClick={onNavigate}
              onMouseEnter={() => preloadPage(to)}
            />
          ))}
        </Stack>
      ))}
    </Stack>
  );
}
