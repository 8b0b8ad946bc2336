import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { Database, DatabaseFault, MysqlConnections, type Sql } from '#cache';

const ENTRY = new URL('./sqlite-scan-process.js', import.meta.url);

/** Runs one long read at a time, apart from all other work, and ends it when the signal aborts. */
@Injectable()
export class Scans implements OnApplicationShutdown {
  private readonly engine: Pick<MysqlConnections, 'scan' | 'close'>;

  constructor(private readonly database: Database) {
    const { location, primary } = database;
    this.engine =
      location.engine === 'sqlite'
        ? new SqliteScans(location.file)
        : new MysqlConnections(location, primary, 1);
  }

  read<Row>(statement: Sql, signal: AbortSignal): Promise<Row[]> {
    return this.engine.scan(statement, signal, this.database.control);
  }

  onApplicationShutdown(): Promise<void> {
    return this.engine.close();
  }
}

/** A statement blocks its thread and cannot be interrupted, so long ones run in a process. */
class SqliteScans {
  private child?: ChildProcess;

  constructor(private readonly file: string) {}

  async scan<Row>(statement: Sql, signal: AbortSignal): Promise<Row[]> {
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
