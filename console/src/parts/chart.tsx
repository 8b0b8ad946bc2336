import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { formatTick, formatTime, formatTimeTick } from '../format.js';

const HEIGHT = 180;

export interface Line {
  label: string;
  /** The name of a CSS variable. */
  color: string;
  /** Only drawn, so they may be rounded. */
  values: (number | null)[];
  /** What the legend says of each value. */
  texts: string[];
}

interface Props {
  label: string;
  times: string[];
  lines: Line[];
  hasBars?: boolean;
}

const cssValue = (name: string) => () =>
  getComputedStyle(document.documentElement).getPropertyValue(name);

const dataOf = ({ times, lines }: Props): uPlot.AlignedData => [
  times.map((at) => Date.parse(at)),
  ...lines.map(({ values }) => values),
];

/** The lines' labels and colours are fixed when it is first drawn. */
export function Chart(props: Props) {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const options = optionsOf(() => latest.current, element.clientWidth);
    const chart = (plot.current = new uPlot(options, dataOf(props), element));
    const sizes = new ResizeObserver(() =>
      chart.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    sizes.observe(element);
    const scheme = matchMedia('(prefers-color-scheme: dark)');
    scheme.onchange = () => chart.redraw();
    return () => {
      scheme.onchange = null;
      sizes.disconnect();
      chart.destroy();
    };
  }, []);
  useLayoutEffect(() => plot.current?.setData(dataOf(props)), [props.times, props.lines]);

  return <div class="chart" ref={box} role="img" aria-label={props.label} />;
}

function optionsOf(current: () => Props, width: number): uPlot.Options {
  const { lines, hasBars } = current();
  const axis = {
    stroke: cssValue('--muted'),
    font: `11px ${cssValue('--sans')()}`,
    ticks: { show: false },
  };
  /** The point under the pointer, or else the latest. */
  const pointed = (index: number | null) => index ?? current().times.length - 1;
  return {
    width,
    height: HEIGHT,
    ms: 1,
    padding: [8, 28, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: {
        range(chart, min, max) {
          const [first = 0, second = first + 60_000] = chart.data[0];
          const margin = hasBars || min === max ? (second - first) / 2 : 0;
          return [min - margin, max + margin];
        },
      },
      y: {
        range: (_, min, max) => [Math.min(0, min * 1.1), max > 0 ? max * 1.1 : Number(min >= 0)],
      },
    },
    axes: [
      {
        ...axis,
        grid: { show: false },
        size: 26,
        space: 84,
        values: (_chart, ticks, _axis, _space, stepMs) =>
          ticks.map((ms) => formatTimeTick(ms, stepMs)),
      },
      {
        ...axis,
        size: 52,
        grid: { stroke: cssValue('--line'), width: 1 },
        values: (_, ticks) => ticks.map(formatTick),
      },
    ],
    series: [
      {
        label: 'At',
        value(_chart, _value, _series, index) {
          const at = current().times[pointed(index)];
          return at ? formatTime(at) : '–';
        },
      },
      ...lines.map(({ label, color }, line): uPlot.Series => ({
        label,
        stroke: cssValue(color),
        width: hasBars ? 0 : 1.5,
        fill: hasBars ? cssValue(color) : undefined,
        paths: hasBars ? uPlot.paths.bars?.({ size: [0.7, 32] }) : undefined,
        points: { show: false },
        value: (_chart, _value, _series, index) =>
          current().lines[line]?.texts[pointed(index)] ?? '–',
      })),
    ],
    legend: {
      markers: { width: 0, fill: (_, series) => `var(${lines[series - 1]?.color ?? ''})` },
    },
  };
}
