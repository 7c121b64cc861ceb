import { IconSearch } from '@tabler/icons-react';
import { BrowserRouter, Route, Routes } from 'react-router';
import { t } from '@/i18n';
import { onDemand } from '@/lib/onDemand';
import { Empty } from '@/ui/states';
import { pages } from './pages';
import { Shell } from './Shell';

const WelcomePage = onDemand(() => import('@/features/access/WelcomePage'));

export function App() {
  return (
    // Selections and filters live in the URL, and in a transition they would lag behind the next key press.
    <BrowserRouter useTransitions={false}>
      <Routes>
        <Route path="welcome" element={<WelcomePage />} />
        <Route element={<Shell />}>
          {Object.entries(pages).map(([path, Page]) => (
            <Route key={path} path={path} element={<Page />} />
          ))}
          <Route path="*" element={<Empty icon={IconSearch} title={t('Not found')} />} />
        </Route>
      </Routes>
    </BrowserRouter>
  );
}
