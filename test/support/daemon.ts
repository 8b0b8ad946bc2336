import { spawn, type ChildProcess } from 'node:child_process';
import { defer, watchdog } from './cleanup.js';
import { eventually } from './eventually.js';

const KEPT_OUTPUT_CHARS = 1_000_000;
const START_TIMEOUT_MS = 90_000;

export interface Command {
  file: string;
  args: string[];
  cwd?: string;
  /** The whole environment besides PATH: the developer's own settings never reach a test. */
  env?: Record<string, string | undefined>;
  isReady?: () => Promise<boolean>;
}

/** A child process, with any that it forks, which a test may stop, kill, freeze and restart. */
export class Daemon {
  /** Standard output and error, interleaved, over all restarts. */
  output = '';
  /** The exit code, or null after a signal. */
  exited: Promise<number | null> = Promise.resolve(null);
  private child?: ChildProcess;

  constructor(private readonly command: Command) {
    defer(() => this.kill());
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  get running(): boolean {
    return this.child !== undefined;
  }

  /** Resolves once the process is ready, and rejects with its output if it ends first. */
  async start(): Promise<this> {
    const { file, isReady } = this.command;
    if (!this.running) this.spawn();
    if (!isReady) return this;
    const settled = async () => !this.running || (await isReady());
    const inTime = await eventually(settled, { timeoutMs: START_TIMEOUT_MS }).catch(() => false);
    if (!inTime || !this.running) throw new Error(`${file} did not start:\n${this.output}`);
    return this;
  }

  /** Asks for a graceful stop, and gives the exit code. */
  stop(): Promise<number | null> {
    this.thaw();
    this.child?.kill('SIGTERM');
    return this.exited;
  }

  async kill(): Promise<void> {
    this.signalGroup('SIGKILL');
    await this.exited;
  }

  freeze(): void {
    this.signalGroup('SIGSTOP');
  }

  thaw(): void {
    this.signalGroup('SIGCONT');
  }

  private signalGroup(signal: NodeJS.Signals): void {
    try {
      if (this.pid) process.kill(-this.pid, signal);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
    }
  }

  private spawn(): void {
    const { file, args, cwd, env } = this.command;
    const child = spawn(file, args, {
      cwd,
      env: { PATH: process.env.PATH, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    const record = (text: string) => (this.output = (this.output + text).slice(-KEPT_OUTPUT_CHARS));
    child.stdout.setEncoding('utf8').on('data', record);
    child.stderr.setEncoding('utf8').on('data', record);
    child.on('error', (error) => record(error.message));
    const killer = child.pid ? watchdog('kill -s KILL -- "-$1"', String(child.pid)) : undefined;
    this.child = child;
    this.exited = new Promise((resolve) => {
      child.on('close', (code) => {
        killer?.kill('SIGKILL');
        this.child = undefined;
        resolve(code);
      });
    });
  }
}

/** Runs a program to its end. */
export async function run(command: Command): Promise<{ code: number | null; output: string }> {
  const daemon = await new Daemon(command).start();
  return { code: await daemon.exited, output: daemon.output };
}

export async function runOrThrow(command: Command): Promise<void> {
  const { code, output } = await run(command);
  if (code !== 0) throw new Error(`${command.file} failed:\n${output}`);
}
