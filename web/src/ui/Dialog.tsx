import { Button, Group, Modal } from '@mantine/core';
import { type ReactNode, useRef, useState } from 'react';
import type { CombinedError } from 'urql';
import { t } from '@/i18n';
import { Form } from './forms';
import { Refusal } from './states';

interface Props {
  title: string;
  /** The button that does it. */
  confirm: string;
  danger?: boolean;
  disabled?: boolean;
  size?: string;
  /** The action leads to a next step, which takes the dialog's place. */
  staysOpen?: boolean;
  action: () => Promise<{ error?: CombinedError }>;
  onClose: () => void;
  children: ReactNode;
}

/** A form over the page. It closes once its action has worked, and otherwise says why it has not. */
export function Dialog({ title, confirm, danger, disabled, size, staysOpen, action, onClose, children }: Props) {
  const [state, setState] = useState<{ busy?: boolean; error?: CombinedError }>({});

  async function submit() {
    setState({ busy: true });
    const { error } = await action();
    setState({ error });
    if (!error && !staysOpen) onClose();
  }

  return (
    <Modal opened onClose={onClose} title={title} size={size}>
      <Form onSubmit={submit}>
        {children}
        <Refusal error={state.error} />
        <Group justify="flex-end" mt="xs">
          <Button variant="default" onClick={onClose}>
            {t('Go back')}
          </Button>
          <Button type="submit" color={danger ? 'red.9' : undefined} loading={state.busy} disabled={disabled}>
            {confirm}
          </Button>
        </Group>
      </Form>
    </Modal>
  );
}

interface OpenerProps {
  label: string;
  icon?: ReactNode;
  primary?: boolean;
  disabled?: boolean;
  children: (close: () => void) => ReactNode;
}

/** A button that opens a dialog, whose state and queries last only while it is open. */
export function Opener({ label, icon, primary, disabled, children }: OpenerProps) {
  const [opened, setOpened] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  function close() {
    setOpened(false);
    button.current?.focus();
  }
  return (
    <>
      <Button
        ref={button}
        aria-haspopup="dialog"
        variant={primary ? 'filled' : 'default'}
        size="xs"
        leftSection={icon}
        disabled={disabled}
        onClick={() => setOpened(true)}
      >
        {label}
      </Button>
      {/* eslint-disable-next-line react-hooks/refs -- `close` reads the ref in an event, not while rendering. */}
      {opened && children(close)}
    </>
  );
}
