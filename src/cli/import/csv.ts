import { pipeline } from 'node:stream';
import { CsvError, parse, type Info } from 'csv-parse';
import { invalid, StartError } from '#cache';
import { FILE_COLUMNS, unprotect } from '../../num-info/index.js';
import { digitsIn } from './numbers.js';
import { shown, type Found } from './row.js';

export const MAX_ROW_LENGTH = 20_000;
/** A title, a date or Excel's `sep=` may stand above the header. */
const MAX_LINES_ABOVE = 20;
const DELIMITER = /[,;\t|]/;
const KNOWN = new Set<string>([...FILE_COLUMNS, 'id', '']);

const columnOf = (title: string) =>
  title
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

/** `start` is the beginning of the text. */
export async function* csvRows(text: AsyncIterable<string>, start: string): AsyncGenerator<Found> {
  const lines = start.split(/\r\n|\r|\n/, MAX_LINES_ABOVE + 1);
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
    info: true,
  });
  let columns: string[] | undefined;
  try {
    const records = pipeline(text, parser, () => undefined) as AsyncIterable<{
      record: string[];
      info: Info;
    }>;
    for await (const { record, info } of records) {
      if (record.every((cell) => cell === '')) continue;
      const names = columns;
      if (names) yield { place: `line ${info.lines}`, read: () => fieldsOf(names, record) };
      else columns = columnsOf(record);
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
  for (const [index, name] of columns.entries()) {
    if (!KNOWN.has(name)) {
      throw new StartError(
        `The column ${shown(header[index] ?? '')} is not known (known: ${FILE_COLUMNS.join(', ')}).`,
      );
    }
    if (name && columns.indexOf(name) < index)
      throw new StartError(`The column ${name} is there twice.`);
  }
  return columns;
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
    else if (name) fields[name] = cell === '' && name !== 'name' ? null : unprotect(cell);
  }
  return fields;
}
