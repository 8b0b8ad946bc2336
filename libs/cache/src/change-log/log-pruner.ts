import { Injectable } from '@nestjs/common';
import { Database, prune, sql } from '../database/index.js';
import { Follower } from './follower.js';

const KEPT_ENTRIES = 20_000;
const KEPT_MB = 32;
const ENTRIES_PER_STEP = 200;
/** In base64. */
const TAG_BYTES = 16 / 3;

/** Bounds the log by entries and by bytes. It counts the bytes as it sees them applied. */
@Injectable()
export class LogPruner {
  /** The revisions at which each of the last megabytes ended. */
  private marks: number[] = [];
  private bytes = 0;

  constructor(
    private readonly database: Database,
    follower: Follower,
  ) {
    follower.on('reset', () => (this.marks = []));
    follower.on('applied', ({ revision, tags, data = '' }) => {
      this.bytes += tags.length * TAG_BYTES + data.length;
      for (; this.bytes >= 2 ** 20; this.bytes -= 2 ** 20) {
        if (this.marks.push(revision) > KEPT_MB) this.marks.shift();
      }
    });
  }

  prune(stopping: AbortSignal): Promise<void> {
    const nextStep = async () => {
      const [log] = await this.database.control.read<{ oldest: number; newest: number }>(
        sql`SELECT (SELECT MIN(revision) FROM change_log) AS oldest, (SELECT MAX(revision) FROM change_log) AS newest`,
      );
      if (!log) return undefined;
      const step = log.oldest + ENTRIES_PER_STEP;
      const mark = Math.min(this.marks.at(-KEPT_MB) ?? 0, log.newest);
      const end = step <= log.newest - KEPT_ENTRIES ? step : Math.min(step, mark);
      return end > log.oldest ? sql`DELETE FROM change_log WHERE revision < ${end}` : undefined;
    };
    return prune(this.database, nextStep, stopping);
  }
}
