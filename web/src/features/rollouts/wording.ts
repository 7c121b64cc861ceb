// The server words its verdicts and events in English, so they are worded again from their parts.
import type { RolloutFragment } from '@/api/generated';
import { t } from '@/i18n';
import { formatEvidence } from './measures';
import { guarded } from './names';

type RolloutEvent = RolloutFragment['events'][number];

export function verdict(rollout: RolloutFragment): string {
  const { status, waitingFor, events } = rollout;
  const last = events.at(-1);
  if (status === 'PAUSED') return t('The share stays as it is. A worse version is still rolled back.');
  if (status === 'PROMOTED') return t('The candidate is production now.');
  if (status === 'ROLLED_BACK' && last) return eventText(last, rollout);
  if (!waitingFor) return t('The next decision is being made.');
  return {
    TRAFFIC: t('Waiting for traffic: both versions need runs before they can be compared.'),
    UNITS: t('Waiting for a larger sample. The evidence against the canary is below its threshold.'),
    TIME: t('The stage has its sample, and waits for its time to pass.'),
    PERSON: t('Every stage has passed. The canary waits for a person to promote it.'),
  }[waitingFor];
}

export function eventText(event: RolloutEvent, rollout: RolloutFragment): string {
  const { kind, by, share, metric, abortedBy, servedUnits, evidence } = event;
  if (kind === 'STARTED') {
    return t('The canary gets {share}% of the traffic of {agents}.', { share, agents: rollout.agents.join(', ') });
  }
  if (metric) return whyRolledBack(metric, rollout);
  if (abortedBy === 'LOST_APPROVAL') return t('Aborted, because its review is no longer approved.');
  if (abortedBy === 'ROLLBACK') return t('Aborted, because a version that it depends on was rolled back.');

  const standing = t(
    'Units served: {servedUnits}. The strongest evidence against the canary is {evidence}, where {threshold} rolls it back.',
    { servedUnits, evidence: formatEvidence(evidence), threshold: rollout.policy.threshold },
  );
  if (kind === 'ROLLED_BACK') return `${t('Aborted by hand.')} ${standing}`;
  if (kind !== 'PROMOTED') return standing;
  return `${by === 'system' ? t('Every stage had its sample and its time.') : t('Promoted by hand.')} ${standing}`;
}

function whyRolledBack(metric: RolloutEvent['metric'], { comparison, policy }: RolloutFragment): string {
  const test = comparison.evidence.find((candidate) => candidate.metric === metric);
  if (!test || test.value < policy.threshold) {
    return t('The canary plainly fails: its runs keep failing while production’s beside them succeed.');
  }
  return t(
    '{metric}: {canary} of the {all} units concerned met the canary, where an equal version would account for about {expected}. The evidence reached {evidence}; the threshold is {threshold}.',
    {
      metric: guarded[test.metric].label,
      canary: test.canaryUnits,
      all: test.canaryUnits + test.baselineUnits,
      expected: test.expectedUnits.toFixed(1),
      evidence: formatEvidence(test.value),
      threshold: policy.threshold,
    },
  );
}
