import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Scans } from './connections.js';
import { DatabaseFault } from './faults.js';
import type { Sql } from './sql.js';

const ENTRY = new URL('./sqlite-scan-process.js', import.meta.url);

/** A statement blocks its thread and cannot be interrupted, so long ones run in a process. */
export class SqliteScans implements Scans {
  private child?: ChildProcess;

  constructor(private readonly file: string) {}

  async read<Row>(statement: Sql, signal: AbortSignal): Promise<Row[]> {
    const child = this.child ?? this.start();
    try {
      child.send(statement);
      const [rows] = (await once(child, 'message', { signal })) as [Row[] | Error];
      if (Array.isArray(rows)) return rows;
      throw rows;
    } catch (error) {
      await this.close();
      throw new DatabaseFault('unreachable', error);
    }
  }

  close(): Promise<void> {
    this.child?.kill('SIGKILL');
    this.child = undefined;
    return Promise.resolve();
  }

  private start(): ChildProcess {
    const child = fork(ENTRY, [this.file], { execArgv: [], serialization: 'advanced' });
    child.on('exit', () => child.emit('error', new Error('the scanning process ended')));
    child.on('error', () => {
      if (this.child === child) this.child = undefined;
    });
    return (this.child = child);
  }
}
