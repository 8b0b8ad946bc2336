import { useState } from 'preact/hooks';
import { formatNumber } from '../format.js';
import { PrefixSearch } from '../parts/forms.js';
import { Choice, CounterLink, Empty, Name, Pager, Screen, Shown, Table } from '../parts/layout.js';
import { linkTo } from '../route.js';
import { useSession } from '../session.js';
import { useLoad, usePages } from '../use-load.js';
import { ExportDialog } from './export.js';
import { FirstCounter, NewCounter } from './new-counter.js';

const PAGE_SIZE = 25;
const VIEWS = { keys: 'By key', highest: 'Leaderboard', lowest: 'Lowest first' };
const ORDERS = {
  keys: { sort: 'info_key' },
  highest: { sort: '-info_num', ties: 'shared' },
  lowest: { sort: 'info_num', ties: 'shared' },
} as const;

type View = keyof typeof VIEWS;

export function Counters({ query }: { query: URLSearchParams }) {
  const { api, me } = useSession();
  const typed = query.get('prefix') ?? '';
  const prefix = typed || (me.prefixes?.[0] ?? '');
  const view = (Object.keys(VIEWS) as View[]).find((each) => each === query.get('view')) ?? 'keys';
  const isBoard = view !== 'keys';
  const [isExporting, setExporting] = useState(false);
  const pages = usePages(
    (cursor, options) =>
      api.list({ prefix, cursor, limit: PAGE_SIZE, ...ORDERS[view] }, options).page(),
    [prefix, view],
    isBoard ? 1000 : 3000,
  );
  const link = (change: object) => linkTo('counters', { prefix: typed, view, ...change });

  return (
    <Screen
      title="Counters"
      about={
        me.prefixes && (
          <>
            Your key reaches{' '}
            {me.prefixes.map((each) => (
              <a class="tag" href={link({ prefix: each })}>
                <Name text={each} />
              </a>
            ))}
          </>
        )
      }
      actions={
        <>
          <button onClick={() => setExporting(true)}>Export</button>
          <NewCounter prefix={prefix} />
        </>
      }
    >
      <div class="card">
        <header class="toolbar">
          <PrefixSearch
            prefix={typed}
            onChange={(text) => location.replace(link({ prefix: text }))}
          />
          <Choice
            label="View"
            options={VIEWS}
            value={view}
            onChange={(each) => location.assign(link({ view: each }))}
          />
        </header>
        {isBoard && <Total prefix={prefix} />}
        <Shown loaded={pages}>
          {({ items }) => {
            if (items.length === 0) {
              if (pages.previous) return <Empty title="No more counters" />;
              if (!prefix) return <FirstCounter />;
              return (
                <Empty title="No counters here">
                  <p>
                    No key starts with <Name text={prefix} />. Case and spaces count.
                  </p>
                </Empty>
              );
            }
            return (
              <div class="counters">
                <Table
                  items={items}
                  keyOf={({ info_key }) => info_key}
                  columns={[
                    isBoard && {
                      title: 'Rank',
                      kind: 'number rank',
                      cell: ({ rank = 0 }) => formatNumber(rank),
                    },
                    {
                      title: 'Key',
                      kind: 'wide',
                      cell: ({ info_key }) => <CounterLink infoKey={info_key} />,
                    },
                    {
                      title: 'Name',
                      kind: 'wide minor',
                      cell: ({ name }) => <bdi class="muted">{name}</bdi>,
                    },
                    {
                      title: 'Value',
                      kind: 'number',
                      cell: ({ info_num }) => formatNumber(info_num),
                    },
                  ]}
                />
              </div>
            );
          }}
        </Shown>
        <Pager pages={pages} />
      </div>
      {isExporting && <ExportDialog prefix={prefix} onClose={() => setExporting(false)} />}
    </Screen>
  );
}

/** Only beside a leaderboard, whose index gives it. Browsing by key must not scan a prefix. */
function Total({ prefix }: { prefix: string }) {
  const { api } = useSession();
  const { value, error } = useLoad((options) => api.sum({ prefix }, options), [prefix], 1000);
  return (
    <p class="note">
      {value && !error
        ? `${formatNumber(value.count)} ranked, with a sum of ${formatNumber(value.sum)}. Updated every second.`
        : 'Counting…'}
    </p>
  );
}
