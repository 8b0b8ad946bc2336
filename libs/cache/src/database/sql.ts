export type SqlValue = string | number | bigint | null;

/** An integer column arrives as a number when that is exact, and as a string otherwise. */
export type Integer = number | string;

export class Sql {
  constructor(
    readonly text: string,
    readonly values: SqlValue[] = [],
  ) {}
}

type Part = SqlValue | Sql;

/** Values become parameters, fragments nest, and an array is joined with commas. */
export function sql(strings: TemplateStringsArray, ...parts: (Part | Part[])[]): Sql {
  const values: SqlValue[] = [];
  const place = (part: Part): string => {
    if (!(part instanceof Sql)) {
      values.push(part);
      return '?';
    }
    for (const value of part.values) values.push(value);
    return part.text;
  };
  const text = parts.reduce<string>(
    (sofar, part, index) =>
      sofar +
      (Array.isArray(part) ? part.map(place).join(',') : place(part)) +
      (strings[index + 1] ?? ''),
    strings[0] ?? '',
  );
  return new Sql(text, values);
}
