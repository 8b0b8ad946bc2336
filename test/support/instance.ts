import { fileURLToPath } from 'node:url';
import { scratchDirectory } from './cleanup.js';
import { Daemon, run } from './daemon.js';
import { HttpClient } from './http.js';
import { freePort, isListening, LOOPBACK } from './ports.js';

export type Env = Record<string, string | undefined>;

export const MAIN = fileURLToPath(new URL('../../dist/src/main.js', import.meta.url));

/** Under Jest, MAIN as a bundle, which starts in under half the time. */
const DEFAULT_ENTRY = process.env.NUMINFO_TEST_BUNDLE ?? MAIN;

export interface InstanceOptions {
  /** The built file to run. */
  entry?: string;
  cwd?: string;
  nodeArgs?: string[];
}

/** The service as a real process. After `stop` or `kill`, `start` brings it back on its port. */
export class Instance extends Daemon {
  readonly url: string;
  readonly cwd: string;
  readonly http: HttpClient;

  constructor(
    readonly port: number,
    env: Env,
    { entry = DEFAULT_ENTRY, cwd = scratchDirectory(), nodeArgs = [] }: InstanceOptions = {},
  ) {
    super({
      file: process.execPath,
      args: [...nodeArgs, entry],
      cwd,
      env: { PORT: String(port), ...env },
      isReady: () => isListening(port),
    });
    this.url = `http://${LOOPBACK}:${port}`;
    this.cwd = cwd;
    this.http = new HttpClient(this.url);
  }
}

/** Resolves when the service listens, and rejects with its output if it refuses to start. */
export async function startInstance(env: Env = {}, options?: InstanceOptions): Promise<Instance> {
  return new Instance(await freePort(), env, options).start();
}

/** Runs `numinfo` with these arguments to its end. */
export async function runCli(
  args: string[],
  env: Env = {},
  { entry = DEFAULT_ENTRY, cwd = scratchDirectory(), nodeArgs = [] }: InstanceOptions = {},
): Promise<{ code: number | null; output: string }> {
  const PORT = String(await freePort());
  return run({
    file: process.execPath,
    args: [...nodeArgs, entry, ...args],
    cwd,
    env: { PORT, ...env },
  });
}
