import { pipeline } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { invalid, StartError } from '#cache';
import { FILE_COLUMNS, unprotect } from '../../num-info/index.js';
import { digitsIn } from './numbers.js';
import { shown, type Found } from './row.js';

export const MAX_ROW_LENGTH = 20_000;
/** A title, a date or Excel's `sep=` may stand above the header. */
const MAX_LINES_ABOVE = 20;
const LINE_BREAK = /\r\n|\r|\n/g;
const DELIMITER = /[,;\t|]/;
const KNOWN = new Set<string>(FILE_COLUMNS);
/** To pass over a column that is only misspelled would lose what it holds. */
const LOOKS_KNOWN = /expir|ttl|return|^na?me?s?$/;
const IGNORED = '-';

const columnOf = (title: string) =>
  title
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

/** `start` is the beginning of the text. */
export async function* csvRows(
  text: AsyncIterable<string>,
  start: string,
): AsyncGenerator<Found[]> {
  const lines = start.split(LINE_BREAK, MAX_LINES_ABOVE + 1);
  const above = lines.findIndex(
    (line) => /info[\s_-]key/i.test(line) && /info[\s_-]num/i.test(line),
  );
  if (above < 0) throw new StartError('The file needs a header with info_key and info_num.');
  const parser = parse({
    delimiter: DELIMITER.exec(lines[above] ?? '')?.[0],
    record_delimiter: ['\r\n', '\n', '\r'],
    from_line: above + 1,
    trim: true,
    relax_column_count: true,
    max_record_size: MAX_ROW_LENGTH,
  });
  let columns: string[] | undefined;
  let line = above;
  try {
    for await (const first of pipeline(text, parser, () => undefined)) {
      const found: Found[] = [];
      // All that is parsed at once, since a promise for each row would cost a tenth of the time.
      for (let cells = first as string[] | null; cells; cells = parser.read() as string[] | null) {
        const [record, names, place] = [cells, columns, `line ${++line}`];
        for (const cell of record) line += cell.match(LINE_BREAK)?.length ?? 0;
        if (record.every((cell) => cell === '')) continue;
        if (names) found.push({ place, read: () => fieldsOf(names, record) });
        else columns = columnsOf(record);
      }
      yield found;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const isCut = error.code === 'CSV_QUOTE_NOT_CLOSED';
    throw new StartError(
      isCut
        ? 'The file ends inside a quoted cell, so it was cut short or lacks a quote.'
        : `The file is not valid CSV. ${error.message.slice(0, 200)}`,
    );
  }
}

function columnsOf(header: string[]): string[] {
  const columns = header.map(columnOf);
  return columns.map((name, index) => {
    const title = shown(header[index] ?? '');
    if (KNOWN.has(name) && columns.indexOf(name) < index) {
      throw new StartError(`The column ${title} is there twice.`);
    }
    if (KNOWN.has(name) || name === '') return name;
    if (LOOKS_KNOWN.test(name)) {
      throw new StartError(`The column ${title} is not known (known: ${FILE_COLUMNS.join(', ')}).`);
    }
    console.log(`The column ${title} is left out.`);
    return IGNORED;
  });
}

function fieldsOf(columns: string[], cells: string[]): object {
  const stray = cells.find((cell, index) => cell !== '' && !columns[index]);
  if (stray)
    throw invalid('a cell', `has no column: ${shown(stray)}. Quote text that holds the delimiter`);
  // Fewer would let a row that was cut inside its number pass.
  if (cells.length <= columns.findLastIndex(Boolean)) {
    throw invalid('the row', `has ${cells.length} cells, and the header has more`);
  }
  const fields: Record<string, string | null> = {};
  for (const [index, name] of columns.entries()) {
    const cell = cells[index] ?? '';
    if (name === 'info_num') fields[name] = cell === '' ? null : digitsIn(cell);
    else if (KNOWN.has(name))
      fields[name] = cell === '' && name !== 'name' ? null : unprotect(cell);
  }
  return fields;
}
