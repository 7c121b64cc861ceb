import { Alert, Checkbox, Text } from '@mantine/core';
import { IconArrowBackUp } from '@tabler/icons-react';
import { useState } from 'react';
import { useMutation } from 'urql';
import { RollbackDocument, RollbackPreviewDocument } from '@/api/generated';
import { useData } from '@/api/useData';
import { useCan } from '@/features/access/session';
import { subjectOf } from '@/features/definitions/kinds';
import { t } from '@/i18n';
import { Dialog, Opener } from '@/ui/Dialog';
import { Facts } from '@/ui/Facts';
import { Loaded } from '@/ui/states';
import { formatTime } from '@/ui/Time';
import { Moves } from './parts';

interface Props {
  subject: string;
  /** The review that the caller means to undo. */
  reviewID?: string;
  onDone: () => void;
}

export function RollbackButton(props: Props) {
  if (!useCan('release:write')) return null;
  return (
    <Opener label={t('Roll back')} icon={<IconArrowBackUp size={15} />}>
      {(close) => <RollbackDialog {...props} onClose={close} />}
    </Opener>
  );
}

function RollbackDialog({ subject, reviewID, onDone, onClose }: Props & { onClose: () => void }) {
  const preview = useData({ query: RollbackPreviewDocument, variables: { subject }, requestPolicy: 'network-only' });
  const [, rollback] = useMutation(RollbackDocument);
  const [confirm, setConfirm] = useState(false);
  const [cancelWaiting, setCancelWaiting] = useState(false);
  const plan = preview.data?.rollbackPreview;
  const overtaken = Boolean(reviewID && plan && plan.promotion?.reviewID !== reviewID);

  async function undo() {
    const seen = plan?.promotion ? { promotionID: plan.promotion.id } : { rolloutID: plan?.canaries[0]?.id };
    const result = await rollback({ subject, ...seen, confirm, cancelWaiting });
    if (result.error) preview.refresh();
    else onDone();
    return result;
  }

  return (
    <Dialog
      title={t('Roll back {subject}', { subject })}
      confirm={plan?.promotion === null ? t('Withdraw the canary') : t('Roll back production')}
      danger
      disabled={!plan || preview.fetching || overtaken || (plan.dependents.length > 0 && !confirm)}
      action={undo}
      onClose={onClose}
    >
      <Loaded from={preview}>
        {({
          rollbackPreview: { promotion, canaries, moves, affectedAgents, stillPinnedBy, dependents, waitingRunIDs },
        }) =>
          overtaken ? (
            <Alert color="yellow">
              {promotion
                ? t('A later promotion moved {subject} again. Roll that one back first, from its own review.', {
                    subject,
                  })
                : t('{subject} is in a canary. Abort that first.', { subject })}
            </Alert>
          ) : (
            <>
              {promotion ? (
                <>
                  <Text size="sm">
                    {t(
                      'This undoes, at once, the whole promotion by {name} of {time}. Running runs keep their versions.',
                      {
                        name: promotion.promotedBy,
                        time: formatTime(promotion.createdAt),
                      },
                    )}
                  </Text>
                  <Moves moves={moves} />
                </>
              ) : (
                <Text size="sm">{t('Production stays as it was before the canary.')}</Text>
              )}
              {canaries.map(({ id, subjects }) => (
                <Alert key={id} color="yellow" p="xs">
                  {t('The canary of {names} is withdrawn, and then needs a fresh approval.', {
                    names: subjects.join(', '),
                  })}
                </Alert>
              ))}
              <Facts facts={[[t('Affected agents'), affectedAgents.join(', ') || t('None')]]} />
              {stillPinnedBy.length > 0 && (
                <Alert color="yellow" p="xs">
                  {t('These agents pin a withdrawn version, and go on using it: {names}', {
                    names: stillPinnedBy.join(', '),
                  })}
                </Alert>
              )}
              {dependents.map(({ promotion, reason, undone }) => (
                <Alert
                  key={promotion.id}
                  color="yellow"
                  p="xs"
                  title={t(undone ? 'Undone too: {names}' : 'Stays, though not tested this way: {names}', {
                    names: promotion.moves.map(subjectOf).join(', '),
                  })}
                >
                  {reason}
                </Alert>
              ))}
              {dependents.length > 0 && (
                <Checkbox
                  label={t('Go ahead, though later promotions build on it')}
                  checked={confirm}
                  onChange={(event) => setConfirm(event.target.checked)}
                />
              )}
              {waitingRunIDs.length > 0 && (
                <Checkbox
                  label={t(
                    'Cancel the {count} run that waits on a withdrawn version|Cancel the {count} runs that wait on a withdrawn version',
                    { count: waitingRunIDs.length },
                  )}
                  checked={cancelWaiting}
                  onChange={(event) => setCancelWaiting(event.target.checked)}
                />
              )}
            </>
          )
        }
      </Loaded>
    </Dialog>
  );
}
