import { Button, PasswordInput } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import { useEffect, useState } from 'react';
import type { CombinedError } from 'urql';
import { client, errorCode } from '@/api/client';
import { RedeemLinkDocument } from '@/api/generated';
import { t } from '@/i18n';
import { Form } from '@/ui/forms';
import { Placeholder, Refusal } from '@/ui/states';
import { Doorway } from './Doorway';
import { readLink } from './link';

/** Uses the link in the address and follows it, or gives the reason why not. */
async function redeem(password?: string) {
  const { token, next } = readLink(location.href);
  const { error } = await client.mutation(RedeemLinkDocument, { token, password });
  if (!error) location.replace(next);
  return { error };
}

export default function WelcomePage() {
  const [error, setError] = useState<CombinedError>();
  useEffect(() => {
    void redeem().then((result) => setError(result.error));
  }, []);

  if (!error) return <Placeholder />;
  if (errorCode(error) === 'PASSWORD_REQUIRED') return <SetPassword />;
  return (
    <Doorway title={t('This link did not work')} hint={t('A link works once. An admin can make you another.')}>
      <Refusal error={error} />
      <Button component="a" href={readLink(location.href).next}>
        {t('Go to the console')}
      </Button>
    </Doorway>
  );
}

function SetPassword() {
  const [password, setPassword] = useInputState('');
  const [repeated, setRepeated] = useInputState('');
  const [attempt, setAttempt] = useState<Awaited<ReturnType<typeof redeem>> | 'mismatch' | 'sending'>();

  async function submit() {
    if (password !== repeated) {
      setAttempt('mismatch');
      return;
    }
    setAttempt('sending');
    setAttempt(await redeem(password));
  }

  const field = {
    autoComplete: 'new-password',
    required: true,
    withAsterisk: false,
    visibilityToggleButtonProps: { 'aria-label': t('Show or hide') },
  };
  return (
    <Doorway title={t('Choose a password')}>
      <Form onSubmit={submit}>
        <PasswordInput {...field} label={t('New password')} autoFocus value={password} onChange={setPassword} />
        <PasswordInput
          {...field}
          label={t('Repeat it')}
          value={repeated}
          onChange={setRepeated}
          error={attempt === 'mismatch' && password !== repeated && t('The two passwords differ.')}
        />
        {typeof attempt === 'object' && <Refusal error={attempt.error} />}
        <Button type="submit" loading={attempt === 'sending'} mt="xs">
          {t('Save and sign in')}
        </Button>
      </Form>
    </Doorway>
  );
}
