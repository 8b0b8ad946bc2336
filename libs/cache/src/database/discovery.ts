import { setTimeout as sleep } from 'node:timers/promises';
import mysql from 'mysql2';
import { addressText, messageOf, type Address, type MysqlLocation } from '../common/index.js';
import { DatabaseFault } from './faults.js';
import { askerOf, poolOptions } from './mysql-connection.js';
import { sever } from './mysql2-internals.js';
import type { Ask } from './topology.js';

/** Rejects unless the server is the one to use. */
type Check = (ask: Ask) => Promise<unknown>;

/** Within the time that a connection may take, so that its caller hears the reasons. */
const SEARCH_MS = 1500;
const RETRY_MS = 150;

/** Asks each server over and over, so that one which hangs cannot delay the news of an election. */
export async function findPrimary(
  location: MysqlLocation,
  servers: Address[],
  check: Check,
): Promise<Address> {
  const search = new AbortController();
  const { signal } = search;
  const timer = setTimeout(() => search.abort(), SEARCH_MS);
  const reasons = new Map(servers.map((server) => [server, 'no answer in time']));

  async function untilPrimary(server: Address): Promise<Address> {
    for (;;) {
      try {
        await probe({ ...location, ...server }, check, signal);
        return server;
      } catch (error) {
        if (!signal.aborted) reasons.set(server, messageOf(error));
      }
      await sleep(RETRY_MS, undefined, { signal });
    }
  }

  try {
    return await Promise.any(servers.map(untilPrimary));
  } catch {
    const each = [...reasons].map(([server, reason]) => `${addressText(server)}: ${reason}`);
    throw new DatabaseFault('unreachable', `no listed server can be used (${each.join('; ')})`);
  } finally {
    clearTimeout(timer);
    search.abort();
  }
}

async function probe(location: MysqlLocation, check: Check, signal: AbortSignal) {
  // The statement that waits is told of any error too.
  const connection = mysql.createConnection(poolOptions(location)).on('error', () => undefined);
  const giveUp = () => sever(connection, new Error('the search has ended'));
  // MySQL blocks a host that often leaves in the middle of a handshake.
  const giveUpSoon = () => setTimeout(giveUp, SEARCH_MS).unref();
  signal.addEventListener('abort', giveUpSoon);
  try {
    await check(askerOf(connection));
  } finally {
    signal.removeEventListener('abort', giveUpSoon);
    connection.end(() => undefined);
  }
}
