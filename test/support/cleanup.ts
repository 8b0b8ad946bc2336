import { spawn, type ChildProcess } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

type Cleanup = () => unknown;

// A global, so that the Jest environment can reach it from outside a test file's sandbox.
const scope = globalThis as { cleanUp?: () => Promise<void> };
const pending: Cleanup[] = [];

/** Runs `cleanup` when the test file ends, or at `cleanUp()`. */
export function defer(cleanup: Cleanup): void {
  pending.push(cleanup);
  scope.cleanUp = cleanUp;
}

/** Ends all that this module's helpers started, newest first. Jest calls it after each file. */
export async function cleanUp(): Promise<void> {
  for (let cleanup = pending.pop(); cleanup; cleanup = pending.pop()) await cleanup();
}

/** Runs a shell script if this process ends, however it ends, before the watchdog is killed. */
export function watchdog(script: string, argument: string): ChildProcess {
  // `read` returns when the pipe from this process closes.
  const shell = spawn('sh', ['-c', `read _; ${script}`, 'watchdog', argument], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  shell.unref();
  return shell;
}

export function scratchDirectory(): string {
  const directory = mkdtempSync(join(tmpdir(), 'numinfo-'));
  const remover = watchdog('sleep 1; rm -rf "$1"', directory);
  defer(async () => {
    await rm(directory, { recursive: true, force: true, maxRetries: 3 });
    remover.kill('SIGKILL');
  });
  return directory;
}
