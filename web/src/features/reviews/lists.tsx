import { Badge } from '@mantine/core';
import { IconRocket } from '@tabler/icons-react';
import { type PromotionFragment, PromotionsDocument, type ReviewRowFragment } from '@/api/generated';
import { useData } from '@/api/useData';
import { subjectOf } from '@/features/definitions/kinds';
import { Score } from '@/features/suites/parts';
import { t } from '@/i18n';
import { useParameters } from '@/lib/useParameters';
import { type Column, DataTable } from '@/ui/DataTable';
import { OlderPager } from '@/ui/filters';
import { Empty, Loaded } from '@/ui/states';
import { RelativeTime, Time } from '@/ui/Time';
import { moveText, ReviewBadge, reviewTitle } from './parts';

const reviewColumns: Column<ReviewRowFragment>[] = [
  { title: t('Versions'), cell: reviewTitle },
  { title: t('Status'), cell: ({ status }) => <ReviewBadge status={status} /> },
  { title: t('Note'), fit: 'text', cell: ({ note }) => note },
  { title: t('Gate'), cell: ({ gate }) => gate && <Score suite={gate} /> },
  { title: t('Submitted by'), cell: ({ submittedBy }) => submittedBy },
  { title: t('When'), cell: ({ createdAt }) => <RelativeTime at={createdAt} /> },
];

export function ReviewTable({ reviews }: { reviews: ReviewRowFragment[] }) {
  return (
    <DataTable
      label={t('Reviews')}
      columns={reviewColumns}
      rows={reviews}
      rowKey={({ id }) => id}
      link={({ id }) => `/reviews/${id}`}
    />
  );
}

const promotionColumns: Column<PromotionFragment>[] = [
  { title: t('When'), cell: ({ createdAt }) => <Time at={createdAt} /> },
  {
    title: t('Changes'),
    fit: 'wrap',
    cell: ({ moves }) => moves.map((move) => `${subjectOf(move)} ${moveText(move)}`).join(' · '),
  },
  { title: t('Promoted by'), cell: ({ promotedBy }) => promotedBy },
  {
    title: t('Status'),
    cell: ({ rolledBackBy }) =>
      rolledBackBy ? (
        <Badge color="red">{t('Rolled back by {name}', { name: rolledBackBy })}</Badge>
      ) : (
        <Badge color="teal">{t('Promoted')}</Badge>
      ),
  },
];

export function Promotions({ subject }: { subject?: string }) {
  const [{ after }] = useParameters();
  return (
    <Loaded from={useData({ query: PromotionsDocument, variables: { subject, after } }, 3000)}>
      {({ promotions }) => (
        <>
          {promotions.length > 0 ? (
            <DataTable
              label={t('Promotions')}
              columns={promotionColumns}
              rows={promotions}
              rowKey={({ id }) => id}
              link={({ reviewID }) => `/reviews/${reviewID}`}
            />
          ) : (
            <Empty icon={IconRocket} title={t('Nothing has been promoted yet')} />
          )}
          <OlderPager rows={promotions} />
        </>
      )}
    </Loaded>
  );
}
