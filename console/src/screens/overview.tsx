import { formatLatency, formatNumber, formatRate } from '../format.js';
import { Chart } from '../parts/chart.js';
import { Bar, Card, CounterLink, Empty, Name, Screen, Shown, Table } from '../parts/layout.js';
import { useSession, type Schemas } from '../session.js';
import { useLoad } from '../use-load.js';
import { FirstCounter } from './new-counter.js';

const REFRESH_MS = 2000;
const MOST_WRITTEN = 8;
const LEVELS = { memory: 'Memory', redis: 'Redis', database: 'Database' };

type Activity = Schemas['Activity'];

export function Overview() {
  const { prefixes } = useSession().me;
  if (!prefixes) return <InstanceOverview />;
  return (
    <Screen
      title="Overview"
      about="Your key is limited to some prefixes, so the service's traffic is not shown."
    >
      <MostWritten prefixes={prefixes} />
    </Screen>
  );
}

function InstanceOverview() {
  const { api } = useSession();
  const activity = useLoad((options) => api.activity(options), [], REFRESH_MS);
  const first = useLoad((options) => api.list({ limit: 1 }, options).page(), [], 5 * REFRESH_MS);
  const instance = activity.value?.instance;
  return (
    <Screen
      title="Overview"
      about={
        instance && (
          <>
            The last minute on the instance <Name text={instance} />. Others keep their own figures.
          </>
        )
      }
    >
      {first.value?.items.length === 0 && (
        <div class="card">
          <FirstCounter />
        </div>
      )}
      <Shown loaded={activity}>
        {(value) => (
          <>
            <Figures {...value} />
            <div class="columns">
              <Timeline {...value} />
              <MostWritten prefixes={['']} />
              <Levels {...value} />
            </div>
            <Routes {...value} />
          </>
        )}
      </Shown>
    </Screen>
  );
}

function Figures({ total, members, routes }: Activity) {
  const figures = [
    [
      'Requests a second',
      formatRate(total.rate),
      `on ${routes.length} ${routes.length === 1 ? 'route' : 'routes'}`,
    ],
    ['Latency, p99', formatLatency(total.p99_ms), `median ${formatLatency(total.p50_ms)}`],
    ['Failures (5xx)', formatNumber(total.failed), `${formatNumber(total.refused)} refused (4xx)`],
    ['Members', formatNumber(members), members > 0 ? 'instances and edges' : 'leases need Redis'],
  ];
  return (
    <dl class="figures card">
      {figures.map(([title, figure, note]) => (
        <div>
          <dt>{title}</dt>
          <dd class="figure">{figure}</dd>
          <dd class="muted">{note}</dd>
        </div>
      ))}
    </dl>
  );
}

function Timeline({ timeline }: Activity) {
  const times = timeline.map(({ at }) => at);
  const rates = timeline.map(({ rate }) => rate);
  const latency = (label: 'p50' | 'p99', color: string) => {
    const values = timeline.map((step) => step[`${label}_ms`]);
    return { label, color, values, texts: values.map(formatLatency) };
  };
  const charts = {
    'Requests a second': [
      { label: 'Rate', color: '--accent', values: rates, texts: rates.map(formatRate) },
    ],
    'Latency in ms': [latency('p50', '--accent'), latency('p99', '--second')],
  };
  return Object.entries(charts).map(([title, lines]) => (
    <Card title={title} about="up to 10 minutes">
      {times.length > 1 ? (
        <Chart label={`${title}, over time`} times={times} lines={lines} />
      ) : (
        <Empty title="The instance has just started">The chart begins in a few seconds.</Empty>
      )}
    </Card>
  ));
}

function MostWritten({ prefixes }: { prefixes: readonly string[] }) {
  const { api } = useSession();
  const hot = useLoad(
    async (options) => {
      const asked = prefixes.map((prefix) =>
        api.mostWritten({ prefix, limit: MOST_WRITTEN }, options),
      );
      const all = (await Promise.all(asked)).flatMap(({ items }) => items);
      // One of a key's prefixes may lie under another.
      const distinct = new Map(all.map((item) => [item.info_key, item]));
      return [...distinct.values()].sort((a, b) => b.writes - a.writes).slice(0, MOST_WRITTEN);
    },
    [],
    REFRESH_MS * Math.ceil(prefixes.length / 4),
  );
  return (
    <Card title="Most written" about="last minute, this instance">
      <Shown loaded={hot}>
        {(items) =>
          items.length === 0 ? (
            <Empty title="No writes in the last minute" />
          ) : (
            <ol class="shares">
              {items.map(({ info_key, writes }) => (
                <li key={info_key}>
                  <CounterLink infoKey={info_key} />
                  <Bar share={writes / (items[0]?.writes ?? 1)} />
                  <span class="number">{formatNumber(writes)}</span>
                </li>
              ))}
            </ol>
          )
        }
      </Shown>
    </Card>
  );
}

function Levels({ reads }: Activity) {
  const all = reads.memory + reads.redis + reads.database;
  return (
    <Card title="Hits by level" about={`${formatNumber(all)} reads`}>
      {all === 0 ? (
        <Empty title="No reads in the last minute" />
      ) : (
        <ul class="shares levels">
          {(Object.keys(LEVELS) as (keyof typeof LEVELS)[]).map((level) => (
            <li>
              {LEVELS[level]}
              <Bar share={reads[level] / all} />
              <span class="number">{((100 * reads[level]) / all).toFixed(1)}%</span>
            </li>
          ))}
        </ul>
      )}
      <p class="note">What an edge or a CDN answers never reaches the instance.</p>
    </Card>
  );
}

function Routes({ routes }: Activity) {
  return (
    <Card title="Routes">
      {routes.length === 0 ? (
        <Empty title="No requests in the last minute" />
      ) : (
        <Table
          items={routes}
          columns={[
            {
              title: 'Route',
              kind: 'wide',
              cell: ({ method, route }) => (
                <>
                  <span class="method">{method}</span> <Name text={route} />
                </>
              ),
            },
            { title: 'Per second', kind: 'number', cell: ({ rate }) => formatRate(rate) },
            { title: 'p50', kind: 'number', cell: ({ p50_ms }) => formatLatency(p50_ms) },
            { title: 'p99', kind: 'number', cell: ({ p99_ms }) => formatLatency(p99_ms) },
            { title: '4xx', kind: 'number', cell: ({ refused }) => formatNumber(refused) },
            {
              title: '5xx',
              kind: 'number',
              cell: ({ failed }) => (
                <span class={failed > 0 ? 'bad' : ''}>{formatNumber(failed)}</span>
              ),
            },
          ]}
        />
      )}
    </Card>
  );
}
