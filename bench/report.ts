export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export const quantile = (values: number[], share: number) =>
  Float64Array.from(values).sort()[Math.floor(values.length * share)] ?? NaN;

/** Three significant digits, or all of a whole part that has more. */
export const figure = (value: number) =>
  value.toLocaleString(
    'en-US',
    value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );

export const ratio = (ours?: number, theirs?: number) =>
  ours && theirs ? `${(ours / theirs).toFixed(2)}x` : '';

export type Row = Record<string, string | number>;

export function printTable(title: string, rows: Row[]) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const show = (cell: string | number = '') => (typeof cell === 'number' ? figure(cell) : cell);
  const lines = [
    columns,
    columns.map(() => '---'),
    ...rows.map((row) => columns.map((column) => show(row[column]))),
  ];
  console.log(`\n### ${title}\n\n${lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}`);
}

export interface Panel {
  title: string;
  bars: { name: string; rate: number }[];
}

/** One panel of bars for each load. Loads differ tenfold, so each panel has its own scale. */
export function chart(panels: Panel[]): string {
  const shapes: string[] = [];
  let y = 4;
  for (const { title, bars } of panels) {
    shapes.push(`<text x="16" y="${(y += 28)}" font-weight="600">${title} (requests/s)</text>`);
    const longest = Math.max(...bars.map(({ rate }) => rate));
    for (const { name, rate } of bars) {
      const width = Math.round((440 * rate) / longest);
      const fill = name.startsWith('numinfo') ? '#0969da' : '#afb8c1';
      y += 22;
      shapes.push(
        `<text x="140" y="${y}" text-anchor="end">${name}</text>`,
        `<rect x="148" y="${y - 13}" width="${width}" height="17" fill="${fill}"/>`,
        `<text x="${154 + width}" y="${y}">${figure(rate)}</text>`,
      );
    }
    y += 6;
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="660" height="${y + 14}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
${shapes.join('\n')}
</svg>
`;
}
