import { useEffect, useState } from 'preact/hooks';
import { formatNumber, formatTime } from '../format.js';
import { CounterLink, Empty, Screen, Shown } from '../parts/layout.js';
import { useSession, type Absent, type Counter } from '../session.js';
import { Correction } from './correction.js';
import { History } from './history.js';

export function CounterScreen({ infoKey }: { infoKey: string }) {
  const { me } = useSession();
  const watched = useWatch(infoKey);
  const counter = watched.value?.info_num === null ? undefined : watched.value;
  const [seen, setSeen] = useState<bigint>();
  const [corrections, setCorrections] = useState(0);

  return (
    <Screen
      title={infoKey}
      about={counter?.name && <bdi>{counter.name}</bdi>}
      actions={
        counter &&
        me.scope !== 'read' && <button onClick={() => setSeen(counter.info_num)}>Correct…</button>
      }
    >
      <section class="card" aria-label="Value">
        <Shown loaded={watched}>
          {() =>
            counter ? (
              <Value counter={counter} isLive={watched.isLive} />
            ) : (
              <Empty title="No counter has this key">It will appear here if one is created.</Empty>
            )
          }
        </Shown>
      </section>
      {watched.value && <History infoKey={infoKey} corrections={corrections} />}
      {seen !== undefined && (
        <Correction
          infoKey={infoKey}
          seen={seen}
          onMoved={setSeen}
          onClose={() => {
            setSeen(undefined);
            setCorrections(corrections + 1);
          }}
        />
      )}
    </Screen>
  );
}

function Value({ counter, isLive }: { counter: Counter; isLive: boolean }) {
  const { id, info_num, expires_at, returns_to } = counter;
  const digits = formatNumber(info_num);
  return (
    <div class="value">
      <p class={digits.length > 13 ? 'figure long' : 'figure'}>{digits}</p>
      <p class="facts muted">
        <span class={isLive ? 'live' : 'live off'} role="status">
          {isLive ? 'Live' : 'Reconnecting…'}
        </span>
        <span>id {id}</span>
        {expires_at && <span>expires {formatTime(expires_at)}</span>}
        {returns_to && (
          <span>
            then returns to <CounterLink infoKey={returns_to} />
          </span>
        )}
      </p>
    </div>
  );
}

/** A hidden tab gives its stream back, since a browser opens only six connections to a host. */
function useWatch(infoKey: string) {
  const { api } = useSession();
  const [value, setValue] = useState<Counter | Absent>();
  const [error, setError] = useState<Error>();
  const [isLive, setLive] = useState(false);

  useEffect(() => {
    let stop = new AbortController();
    async function follow() {
      stop.abort();
      stop = new AbortController();
      setLive(false);
      setError(undefined);
      if (document.hidden) return;
      const options = {
        signal: stop.signal,
        onOpen: () => setLive(true),
        onRetry: () => setLive(false),
      };
      for await (const each of api.watch([infoKey], options)) setValue(each);
    }
    function restart() {
      follow().catch((failure: unknown) => {
        setLive(false);
        setError(failure as Error);
      });
    }
    restart();
    document.addEventListener('visibilitychange', restart);
    return () => {
      document.removeEventListener('visibilitychange', restart);
      stop.abort();
    };
  }, [infoKey]);

  return { value, error, isLive };
}
