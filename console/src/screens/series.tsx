import { useState } from 'preact/hooks';
import { formatNumber, formatTime } from '../format.js';
import { Chart } from '../parts/chart.js';
import { Card, Choice, Empty, Shown } from '../parts/layout.js';
import { hasCode, useSession, type Bucket } from '../session.js';
import { useLoad } from '../use-load.js';

const REFRESH_MS = 5000;
/** By the length of a bucket. */
const SPANS = { minute: 'Hour', hour: 'Day', day: 'Month', month: 'Year' };

type Step = keyof typeof SPANS;

/** The start of a bucket in the browser's time zone, so that the first one is whole. */
function startOf(step: Step): Date {
  const now = new Date();
  const [year, month, day] = [now.getFullYear(), now.getMonth(), now.getDate()];
  if (step === 'month') return new Date(year, month - 11);
  if (step === 'day') return new Date(year, month, day - 29);
  if (step === 'hour') return new Date(year, month, day, now.getHours() - 23);
  return new Date((Math.floor(now.getTime() / 60_000) - 59) * 60_000);
}

export function Series({ infoKey }: { infoKey: string }) {
  const { api } = useSession();
  const [step, setStep] = useState<Step>('minute');
  const series = useLoad(
    async (options): Promise<{ items: Bucket[]; keptFrom?: string }> => {
      const tz = new Intl.DateTimeFormat().resolvedOptions().timeZone;
      const since = (from: Date | string) => api.series({ key: infoKey, step, tz, from }, options);
      try {
        return await since(startOf(step));
      } catch (error) {
        if (!hasCode(error, 'pruned') || !error.kept_from) throw error;
        return { ...(await since(error.kept_from)), keptFrom: error.kept_from };
      }
    },
    [infoKey, step],
    REFRESH_MS,
  );

  return (
    <Card
      title={`Changes by ${step}`}
      actions={<Choice label="Span" options={SPANS} value={step} onChange={setStep} />}
    >
      <Shown loaded={series}>
        {({ items, keptFrom }) => {
          const total = (side: 'added' | 'removed') =>
            items.reduce((sum, each) => sum + each[side], 0n);
          const line = (label: string, side: 'added' | 'removed', sign: number, color: string) => ({
            label,
            color,
            values: items.map((each) => sign * Number(each[side]) || null),
            texts: items.map((each) => formatNumber(each[side])),
          });
          const [added, removed] = [total('added'), total('removed')];
          return (
            <>
              {added + removed === 0n ? (
                <Empty title={`No changes in the last ${SPANS[step].toLowerCase()}`} />
              ) : (
                <Chart
                  label={`Amounts added and removed, by ${step}`}
                  hasBars
                  times={items.map(({ at }) => at)}
                  lines={[
                    line('Added', 'added', 1, '--accent'),
                    line('Removed', 'removed', -1, '--second'),
                  ]}
                />
              )}
              <p class="note">
                In all, {formatNumber(added)} added and {formatNumber(removed)} removed.
                {keptFrom && ` Changes before ${formatTime(keptFrom)} are no longer kept.`}
              </p>
            </>
          );
        }}
      </Shown>
    </Card>
  );
}
