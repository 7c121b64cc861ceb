import { Alert, Button, Modal, Stack } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { IconCircleCheck } from '@tabler/icons-react';
import { useMutation } from 'urql';
import { type ModelFragment, TestModelDocument } from '@/api/generated';
import { t } from '@/i18n';
import { formatDuration } from '@/lib/format';
import { Facts } from '@/ui/Facts';
import { Failure, Placeholder, Refusal } from '@/ui/states';
import { Labelled } from './ModelName';

export function ConnectionTest({ model }: { model: ModelFragment }) {
  const [opened, { open, close }] = useDisclosure();
  const [{ data, error, fetching }, testModel] = useMutation(TestModelDocument);
  const result = data?.testModel;

  function start() {
    open();
    void testModel({ name: model.name });
  }

  return (
    <>
      <Button variant="default" size="compact-xs" aria-haspopup="dialog" onClick={start}>
        {t('Test')}
      </Button>
      <Modal opened={opened} onClose={close} title={t('Connection test')}>
        {fetching ? (
          <Placeholder />
        ) : (
          <Stack>
            <Refusal error={error} />
            {result?.ok && (
              <Alert color="teal" p="sm" icon={<IconCircleCheck size={18} />} title={t('The model answered.')} />
            )}
            {result?.ok === false && <Failure error={result} />}
            <Facts
              facts={[
                [t('Model'), <Labelled {...model} />],
                [t('Duration'), result && formatDuration(result.durationMs)],
                [t('Answered by'), result?.responseModel],
              ]}
            />
          </Stack>
        )}
      </Modal>
    </>
  );
}
