import { Button } from '@mantine/core';
import { IconAlertTriangle } from '@tabler/icons-react';
import { Component, type ReactNode, useEffect } from 'react';
import { Outlet, useLocation } from 'react-router';
import { t } from '@/i18n';
import { Empty } from '@/ui/states';

/** The current page. One that fails to download or to draw leaves the navigation working. */
export function PageOutlet() {
  const { pathname } = useLocation();
  useEffect(() => {
    scrollTo(0, 0);
  }, [pathname]);
  return (
    <Boundary key={pathname}>
      <Outlet />
    </Boundary>
  );
}

class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    if (!this.state.error) return this.props.children;
    return (
      <Empty
        icon={IconAlertTriangle}
        title={t('This page could not be shown. If Plinth was just upgraded, reloading helps.')}
        hint={this.state.error.message}
      >
        <Button onClick={() => location.reload()}>{t('Reload')}</Button>
      </Empty>
    );
  }
}
