import { Button, PasswordInput, TextInput } from '@mantine/core';
import { useInputState } from '@mantine/hooks';
import { useMutation } from 'urql';
import { SignInDocument } from '@/api/generated';
import { t } from '@/i18n';
import { Form } from '@/ui/forms';
import { Refusal } from '@/ui/states';
import { Doorway } from './Doorway';
import { SingleSignOn } from './SingleSignOn';

/** Stands in for any page while there is no session, so that the address survives signing in. */
export default function SignInPage() {
  const [email, setEmail] = useInputState('');
  const [password, setPassword] = useInputState('');
  const [{ error, fetching }, signIn] = useMutation(SignInDocument);

  async function submit() {
    // Loading the page afresh drops whatever an earlier session cached.
    if ((await signIn({ email, password })).data) location.reload();
  }

  return (
    <Doorway title={t('Sign in')} hint={t('No password yet, or forgot it? An admin can make you a one-time link.')}>
      <SingleSignOn />
      <Form onSubmit={submit}>
        <TextInput
          label={t('Email')}
          inputMode="email"
          autoComplete="username"
          autoCapitalize="none"
          autoFocus
          required
          withAsterisk={false}
          value={email}
          onChange={setEmail}
        />
        <PasswordInput
          label={t('Password')}
          autoComplete="current-password"
          required
          withAsterisk={false}
          visibilityToggleButtonProps={{ 'aria-label': t('Show or hide') }}
          value={password}
          onChange={setPassword}
        />
        <Refusal error={error} />
        <Button type="submit" loading={fetching} mt="xs">
          {t('Sign in')}
        </Button>
      </Form>
    </Doorway>
  );
}
