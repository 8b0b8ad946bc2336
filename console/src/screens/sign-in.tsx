import { Form, type Entered } from '../parts/forms.js';
import { Screen } from '../parts/layout.js';
import { connect, hasCode } from '../session.js';

/** People paste a whole header, or a whole entry of API_KEYS. */
const WRAPPING = /^(bearer\s+|(admin|write|read):)/i;

export function SignIn(props: { hadKey: boolean; onSecret: (secret: string) => void }) {
  async function signIn(entered: Entered) {
    const typed = entered('secret').trim();
    for (const secret of new Set([typed, typed.replace(WRAPPING, '')])) {
      try {
        await connect(secret).keys.current();
        props.onSecret(secret);
        return;
      } catch (error) {
        if (!hasCode(error, 'unauthorized')) throw error;
      }
    }
    throw new Error('The service does not know this key.');
  }

  return (
    <div class="card sign-in">
      <Screen
        title="Sign in"
        about={
          props.hadKey
            ? 'Your key is no longer accepted. It may have been revoked.'
            : 'This service needs an API key.'
        }
      >
        <Form action="Sign in" onSubmit={signIn}>
          <div class="field">
            <label for="secret">API key</label>
            <input id="secret" name="secret" type="password" required ref={focus} />
            <small>
              A secret from API_KEYS, or one that an admin made for you. It is kept until this tab
              is closed.
            </small>
          </div>
        </Form>
      </Screen>
    </div>
  );
}

const focus = (input: HTMLInputElement | null) => queueMicrotask(() => input?.focus());
