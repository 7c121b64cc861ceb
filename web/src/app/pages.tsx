import type { ComponentType } from 'react';
import { matchRoutes } from 'react-router';
import { onDemand } from '@/lib/onDemand';
import { Placeholder } from '@/ui/states';

const page = (load: () => Promise<{ default: ComponentType }>) => onDemand(load, <Placeholder />);

const list = page(() => import('@/features/definitions/DefinitionsPage'));
const definition = page(() => import('@/features/definitions/DefinitionPage'));

/** Each page is a download of its own, fetched when it is first opened. */
export const pages = {
  '': page(() => import('@/features/overview/OverviewPage')),
  runs: page(() => import('@/features/runs/RunsPage')),
  'runs/:id': page(() => import('@/features/runs/RunPage')),
  live: page(() => import('@/features/live/LivePage')),

  agents: list,
  'agents/:name': definition,
  skills: list,
  'skills/:name': definition,
  graphs: list,
  'graphs/:name': definition,
  definitions: list,
  'definitions/:kind/:name': definition,
  editor: page(() => import('@/features/editor/EditorPage')),

  playground: page(() => import('@/features/playground/PlaygroundPage')),
  inbox: page(() => import('@/features/inbox/InboxPage')),
  models: page(() => import('@/features/models/ModelsPage')),

  knowledge: page(() => import('@/features/knowledge/BasesPage')),
  'knowledge/:base': page(() => import('@/features/knowledge/DocumentsPage')),
  'knowledge/:base/document': page(() => import('@/features/knowledge/DocumentPage')),
  'knowledge/:base/search': page(() => import('@/features/knowledge/SearchPage')),
  'knowledge/:base/evaluations': page(() => import('@/features/knowledge/EvaluationsPage')),

  tools: page(() => import('@/features/tools/CataloguePage')),
  'tools/calls': page(() => import('@/features/tools/CallsPage')),
  'tools/changes': page(() => import('@/features/tools/ChangesPage')),
  'tools/grants': page(() => import('@/features/tools/GrantsPage')),
  'tools/:namespace/:tool': page(() => import('@/features/tools/ToolPage')),

  reviews: page(() => import('@/features/reviews/ReviewsPage')),
  'reviews/:id': page(() => import('@/features/reviews/ReviewPage')),
  tests: page(() => import('@/features/suites/TestsPage')),
  'tests/:id': page(() => import('@/features/suites/SuitePage')),

  rollouts: page(() => import('@/features/rollouts/RolloutsPage')),
  'rollouts/:id': page(() => import('@/features/rollouts/RolloutPage')),

  usage: page(() => import('@/features/usage/UsagePage')),
  limits: page(() => import('@/features/usage/LimitsPage')),

  audit: page(() => import('@/features/settings/AuditPage')),
  settings: page(() => import('@/features/settings/MembersPage')),
  'settings/keys': page(() => import('@/features/settings/KeysPage')),
  'settings/secrets': page(() => import('@/features/settings/SecretsPage')),
  'settings/tenant': page(() => import('@/features/settings/TenantPage')),
  'settings/installation': page(() => import('@/features/settings/InstallationPage')),

  api: page(() => import('@/features/explorer/ExplorerPage')),
};

/** Starts a page's download ahead of need. If it fails, the page says so when it is opened. */
export function preloadPage(pathname: string) {
  const routes = Object.entries(pages).map(([path, Page]) => ({ path, Page }));
  matchRoutes(routes, pathname)?.[0]
    ?.route.Page.preload()
    .catch(() => undefined);
}
