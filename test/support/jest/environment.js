import { TestEnvironment } from 'jest-environment-node';

/** Ends what a test file started, after the file's own `afterAll` hooks. */
export default class CleaningEnvironment extends TestEnvironment {
  async setup() {
    await super.setup();
    // Run in band, a file would inherit the global setup's, which ends the shared servers.
    this.global.cleanUp = undefined;
  }

  async handleTestEvent({ name }) {
    if (name === 'run_finish') await this.global.cleanUp?.();
  }
}
