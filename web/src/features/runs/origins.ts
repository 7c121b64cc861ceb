import type { RunOrigin } from '@/api/generated';
import { t } from '@/i18n';

export const origins: Record<RunOrigin, string> = {
  API: t('API'),
  PLAYGROUND: t('Playground'),
  REPLAY: t('Replay'),
  TEST: t('Test'),
};
