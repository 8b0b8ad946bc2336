import { cleanUp } from '../support/index.js';

/** Prints which checks held, fails the process if one did not, and ends the run's servers. */
export async function runChecks(run: () => Promise<Record<string, boolean>>): Promise<void> {
  try {
    for (const [check, held] of Object.entries(await run())) {
      console.log(held ? 'ok    ' : 'FAILED', check);
      if (!held) process.exitCode = 1;
    }
  } finally {
    await cleanUp();
  }
}
