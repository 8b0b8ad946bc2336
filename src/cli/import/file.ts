import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { invalid, messageOf, StartError } from '#cache';
import { fieldsOf, parseJson } from '../../common/index.js';
import { csvRows, MAX_ROW_LENGTH } from './csv.js';
import type { Found } from './row.js';

/** Enough to hold the header, and what stands above it. */
const START_LENGTH = 8192;

/** The rows of a file of CSV or JSON Lines, or with "-" of standard input. */
export async function* fileRows(file: string): AsyncGenerator<Found[]> {
  const bytes = Readable.toWeb(file === '-' ? process.stdin : createReadStream(file));
  const pieces = bytes.pipeThrough(new TextDecoderStream('utf-8', { fatal: true })).values();
  try {
    let start = '';
    for (let next; start.length < START_LENGTH && !(next = await pieces.next()).done;)
      start += next.value;
    const text = (async function* () {
      yield start;
      yield* pieces;
    })();
    if (/^\s*\[/.test(start))
      throw new StartError('The file is a JSON array. Give one object on each line.');
    if (start.trim() === '') throw new StartError('The file is empty.');
    yield* /^\s*\{/.test(start) ? jsonRows(text) : csvRows(text, start);
  } catch (error) {
    const { code } = error as { code?: string };
    if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') {
      throw new StartError(
        'The file is not text in UTF-8. From a spreadsheet, save it as "CSV UTF-8".',
      );
    }
    throw error instanceof StartError
      ? error
      : new StartError(`Cannot read the file: ${messageOf(error)}`);
  }
}

async function* jsonRows(text: AsyncIterable<string>): AsyncGenerator<Found[]> {
  let [count, rest] = [0, ''];
  const found = (line: string) => (
    ++count,
    line.trim() ? [{ place: `line ${count}`, read: () => objectIn(line) }] : []
  );
  for await (const piece of text) {
    const lines = (rest + piece).split(/\r\n|\n|\r(?!$)/);
    rest = lines.pop() ?? '';
    yield lines.flatMap(found);
    if (rest.length > MAX_ROW_LENGTH)
      throw new StartError(`Line ${count + 1} is over ${MAX_ROW_LENGTH} characters.`);
  }
  yield found(rest);
}

function objectIn(line: string): object {
  let value;
  try {
    value = parseJson(line);
  } catch (error) {
    throw invalid(
      'the row',
      `is not one whole JSON object, or was cut short: ${messageOf(error).slice(0, 200)}`,
    );
  }
  return fieldsOf(value, 'the row');
}
