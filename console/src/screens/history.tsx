import { useEffect } from 'preact/hooks';
import { formatChange, formatNumber, formatTime } from '../format.js';
import { Card, Empty, Name, Pager, Shown, Table } from '../parts/layout.js';
import { linkTo } from '../route.js';
import { useSession } from '../session.js';
import { useLoad, usePages } from '../use-load.js';
import { Series } from './series.js';

const PAGE_SIZE = 15;
const REFRESH_MS = 2000;

export function History({ infoKey, corrections }: { infoKey: string; corrections: number }) {
  const { api } = useSession();
  const pages = usePages(
    (cursor, options) => api.history({ key: infoKey, limit: PAGE_SIZE, cursor }, options).page(),
    [infoKey],
    REFRESH_MS,
  );
  useEffect(() => {
    if (corrections > 0) pages.reload();
  }, [corrections]);
  const hasChanges = pages.number > 1 || Boolean(pages.value?.items.length);

  return (
    <>
      {hasChanges && <Series infoKey={infoKey} />}
      <Card title="History" about={hasChanges && 'newest first'}>
        <Shown loaded={pages}>
          {({ items }) =>
            hasChanges ? (
              <Table
                items={items}
                columns={[
                  {
                    title: 'When',

                    cell: ({ at }) => (
                      <time dateTime={at} title={at}>
                        {formatTime(at)}
                      </time>
                    ),
                  },
                  { title: 'What', cell: ({ op }) => op },
                  { title: 'Change', kind: 'number', cell: ({ by }) => formatChange(by) },
                  {
                    title: 'Value',
                    kind: 'number',
                    cell: ({ info_num }) => info_num !== null && formatNumber(info_num),
                  },
                  { title: 'Who', kind: 'text', cell: ({ actor }) => actor && <bdi>{actor}</bdi> },
                  {
                    title: 'Reason',
                    kind: 'wide',
                    cell: ({ reason }) => reason && <bdi>{reason}</bdi>,
                  },
                ]}
              />
            ) : (
              <NoHistory infoKey={infoKey} />
            )
          }
        </Shown>
        <Pager pages={pages} />
      </Card>
    </>
  );
}

function NoHistory({ infoKey }: { infoKey: string }) {
  const { api, me } = useSession();
  const isOn = useLoad(
    async (options) => {
      // Every rule for this key starts as the key does. A limited key sees only those it reaches.
      const [start] = infoKey;
      const prefix = me.prefixes?.find((each) => infoKey.startsWith(each)) ?? start;
      for await (const rule of api.rules.list({ prefix, limit: 1000 }, options)) {
        if (rule.history_days && infoKey.startsWith(rule.prefix)) return true;
      }
      return false;
    },
    [infoKey],
  );
  const prefix = infoKey.slice(0, infoKey.indexOf(':') + 1) || infoKey;
  return (
    <Shown loaded={isOn}>
      {(value) =>
        value ? (
          <Empty title="No changes yet">History is on, so the next change will appear here.</Empty>
        ) : (
          <Empty title="No history is kept">
            <p>
              Changes are recorded and charted once an admin gives a prefix of this key, such as{' '}
              <Name text={prefix} />, a rule that keeps history.
            </p>
            {me.scope === 'admin' && (
              <a class="button" href={linkTo('rules', { history: prefix })}>
                Turn on history
              </a>
            )}
          </Empty>
        )
      }
    </Shown>
  );
}
