import { TestEnvironment } from 'jest-environment-node';

/** Ends what a test file started, after the file's own `afterAll` hooks. */
export default class CleaningEnvironment extends TestEnvironment {
  async handleTestEvent({ name }) {
    if (name === 'run_finish') await this.global.cleanUp?.();
  }
}
