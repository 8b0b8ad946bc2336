import type { MigrationInterface, QueryRunner } from 'typeorm';

/** The server that the deployment was last known on; see `Identity`. */
export class RecordServer implements MigrationInterface {
  readonly name = 'RecordServer1799020800000';

  async up(runner: QueryRunner): Promise<void> {
    if (await runner.hasColumn('change_clock', 'server')) return;
    await runner.query('ALTER TABLE change_clock ADD COLUMN server BIGINT NOT NULL DEFAULT 0');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE change_clock DROP COLUMN server');
  }
}
