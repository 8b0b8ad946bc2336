import type { ComponentChildren } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { Empty, Screen, Shown } from './parts/layout.js';
import { linkTo, useRoute } from './route.js';
import { CounterScreen } from './screens/counter.js';
import { Counters } from './screens/counters.js';
import { Keys } from './screens/keys.js';
import { Overview } from './screens/overview.js';
import { Rules } from './screens/rules.js';
import { SignIn } from './screens/sign-in.js';
import { connect, ROOT, savedKey, SessionContext, useSession } from './session.js';
import { useLoad } from './use-load.js';

const TABS = { '': 'Overview', counters: 'Counters' };
const ADMIN_TABS = { rules: 'Rules', keys: 'Keys' };

export function App() {
  const [signIns, setSignIns] = useState(0);
  function enter(secret: string) {
    savedKey.set(secret);
    setSignIns(signIns + 1);
  }
  // A new `key` drops all that was loaded with the last secret.
  return <Connected key={signIns} secret={savedKey.get()} onSecret={enter} />;
}

function Connected({ secret, onSecret }: { secret: string; onSecret: (secret: string) => void }) {
  const [isRefused, setRefused] = useState(false);
  const [isDown, setDown] = useState(false);
  const api = useMemo(
    () =>
      connect(secret, (status) => {
        if (status === 401) setRefused(true);
        setDown(status === 0 || status > 500);
      }),
    [secret],
  );
  const current = useLoad(async (options) => ({ api, me: await api.keys.current(options) }), [api]);
  const me = isRefused ? undefined : current.value?.me;

  return (
    <>
      <Header tabs={me && (me.scope === 'admin' ? { ...TABS, ...ADMIN_TABS } : TABS)}>
        {me?.keys_in_use && (
          <>
            <span class="who">
              <bdi>{me.name}</bdi> <span class="tag">{me.scope}</span>
            </span>
            <button class="plain" onClick={() => onSecret('')}>
              Sign out
            </button>
          </>
        )}
      </Header>
      {isDown && (
        <p class="outage" role="alert">
          The service is not answering, so what you see may be out of date. Trying again…
        </p>
      )}
      <main>
        {isRefused ? (
          <SignIn hadKey={secret !== ''} onSecret={onSecret} />
        ) : (
          <Shown loaded={current}>
            {(session) => (
              <SessionContext.Provider value={session}>
                <CurrentScreen />
              </SessionContext.Provider>
            )}
          </Shown>
        )}
      </main>
    </>
  );
}

function Header(props: { tabs?: Record<string, string>; children: ComponentChildren }) {
  const { screen } = useRoute();
  const current = screen === 'counter' ? 'counters' : screen;
  return (
    <header class="top">
      <a class="brand" href={linkTo('')}>
        <img src={new URL('console/icon.svg', ROOT).href} alt="" width="22" height="22" />
        NumInfo
      </a>
      <nav aria-label="Screens">
        {Object.entries(props.tabs ?? {}).map(([name, title]) => (
          <a key={name} href={linkTo(name)} aria-current={name === current ? 'page' : undefined}>
            {title}
          </a>
        ))}
      </nav>
      <div class="account">
        <a href={new URL('docs', ROOT).href}>Swagger UI</a>
        {props.children}
      </div>
    </header>
  );
}

function CurrentScreen() {
  const { me } = useSession();
  const { screen, query } = useRoute();
  const key = query.get('key');
  useEffect(() => scrollTo(0, 0), [screen, key]);

  if (screen === '') return <Overview />;
  if (screen === 'counters') return <Counters query={query} />;
  if (screen === 'counter' && key) return <CounterScreen key={key} infoKey={key} />;
  if (screen === 'rules' && me.scope === 'admin') return <Rules query={query} />;
  if (screen === 'keys' && me.scope === 'admin') return <Keys />;
  return (
    <Screen title="Not available">
      <Empty title={screen in ADMIN_TABS ? 'This needs an admin key' : 'There is no such screen'}>
        <a href={linkTo('')}>Go to the overview</a>
      </Empty>
    </Screen>
  );
}
