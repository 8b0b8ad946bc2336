import { Table, type MigrationInterface, type QueryRunner } from 'typeorm';

export class CreateProducts implements MigrationInterface {
  /** TypeORM orders migrations by the timestamp that ends the name. */
  readonly name = 'CreateProducts1799020800000';

  async up(runner: QueryRunner): Promise<void> {
    const columns = [
      {
        name: 'id',
        type: 'integer',
        isPrimary: true,
        isGenerated: true,
        generationStrategy: 'increment' as const,
      },
      { name: 'name', type: 'varchar', length: '100' },
      { name: 'price_cents', type: 'integer' },
    ];
    await runner.createTable(new Table({ name: 'product', columns }), true);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.dropTable('product');
  }
}
