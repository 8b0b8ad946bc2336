import { createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { StartError } from '#cache';
import { validated } from '../common/index.js';
import { databaseName, Settings } from '../config/index.js';
import * as schema from '../database/index.js';
import { ExportDto, exportText } from '../num-info/index.js';

export interface ExportOptions {
  prefix?: string;
  format?: string;
  output?: string;
}

export async function exportCommand({ prefix, format, output }: ExportOptions): Promise<void> {
  const { database } = new Settings();
  // Standard output is for the rows.
  console.error(`Using the database ${databaseName(database)}.`);
  const missing = schema.missingFileOf(database);
  if (missing) throw new StartError(`DATABASE_URL names ${missing}, which does not exist.`);
  await schema
    .withConnection(schema.migrationSource(database, 'read'), 'DATABASE_URL', async (runner) => {
      await schema.refuseOlderSchema(runner);
      const asked = validated(ExportDto, {
        prefix,
        format: format ?? (/\.(jsonl|ndjson)$/i.test(output ?? '') ? 'jsonl' : 'csv'),
      });
      const text = exportText(runner, asked);
      await (output === undefined ? pipeline(text, process.stdout) : save(text, output));
    })
    .catch(schema.failure('export'));
}

/** The file gets its name only once it is whole. */
async function save(text: AsyncIterable<string>, file: string): Promise<void> {
  const partial = `${file}.${process.pid}.partial`;
  try {
    await pipeline(text, createWriteStream(partial, { flush: true }));
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
  console.error(`Wrote ${file}.`);
}
