import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { request, toApiError } from '../api.ts';
import { readForm, TokenField } from '../components/dialog.tsx';
import { TextWithCode, useTitle } from '../components/states.tsx';
import logo from '../logo.svg';
import { session, signIn } from '../session.ts';

const REFUSED = 'That token was refused. Check it against `tokens` in the configuration.';
const CHANGED =
  'The token that this page had no longer works, so it has probably been changed. Enter the new one.';

export function SignIn(): JSX.Element {
  useTitle('Sign in');
  const [problem, setProblem] = useState(
    session.value.needsSignIn === 'token refused' ? CHANGED : '',
  );

  async function submit(event: SubmitEvent): Promise<void> {
    const { token, remember } = readForm(event);
    if (!token) return setProblem('Enter a token.');
    try {
      await request('/v1/deliveries', { token });
      signIn(token, { remember: remember !== undefined });
    } catch (error) {
      const { status, message } = toApiError(error);
      setProblem(status === 401 ? REFUSED : message);
    }
  }

  return (
    <main class="signin">
      <form class="panel" onSubmit={(event) => void submit(event)}>
        <img src={logo} alt="" width={36} height={36} />
        <h1>Sign in to stallwatch</h1>
        <p>
          <TextWithCode text="Use the token that is set as `tokens.read` to look, or `tokens.admin` to acknowledge and silence too." />
        </p>
        <TokenField label="Token" />
        <label class="check">
          <input type="checkbox" name="remember" />
          Stay signed in on this device
        </label>
        {problem && (
          <p class="problem" role="alert">
            <TextWithCode text={problem} />
          </p>
        )}
        <button class="primary">Sign in</button>
      </form>
    </main>
  );
}
