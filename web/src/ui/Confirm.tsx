import { Button, type ButtonProps, Group, Modal, Stack, Text } from '@mantine/core';
import { useState } from 'react';
import type { CombinedError } from 'urql';
import { t } from '@/i18n';
import { Refusal } from './states';

interface Props extends ButtonProps {
  label: string;
  /** What will change. */
  consequence: string;
  action: () => Promise<{ error?: CombinedError }>;
}

/** A button for something that cannot be undone. */
export function Confirm({ label, consequence, action, ...button }: Props) {
  const [state, setState] = useState<{ busy?: boolean; error?: CombinedError }>();
  const close = () => setState(undefined);

  async function confirm() {
    setState({ busy: true });
    const { error } = await action();
    setState(error && { error });
  }

  return (
    <>
      <Button variant="default" size="xs" aria-haspopup="dialog" {...button} onClick={() => setState({})}>
        {label}
      </Button>
      <Modal opened={Boolean(state)} onClose={close} title={label}>
        <Stack>
          <Text size="sm">{consequence}</Text>
          <Refusal error={state?.error} />
          <Group justify="flex-end">
            <Button variant="default" onClick={close} data-autofocus>
              {t('Go back')}
            </Button>
            <Button color="red.9" loading={state?.busy} onClick={() => void confirm()}>
              {label}
            </Button>
          </Group>
        </Stack>
      </Modal>
    </>
  );
}
