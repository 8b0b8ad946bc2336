import { Exclude } from 'class-transformer';
import {
  Column,
  DeleteDateColumn,
  Entity,
  JoinTable,
  ManyToMany,
  PrimaryColumn,
  ViewColumn,
  ViewEntity,
  type QueryRunner,
} from 'typeorm';
import { TypeOrmModule } from '@nestjs/typeorm';
import { EntitiesModule } from '../../../src/index.js';

@Entity('genre')
export class Genre {
  @PrimaryColumn('integer') id: number;
}

@Entity('book')
export class Book {
  @PrimaryColumn('integer') id: number;
  @Column('integer', { default: 0 }) copies: number;
  @Column('varchar', { default: 'hidden' }) @Exclude() secret: string;
  @Column('integer', { nullable: true }) shelf_id: number;
  @DeleteDateColumn() deleted_at: Date;

  @ManyToMany(() => Genre)
  @JoinTable({
    name: 'book_genre',
    joinColumn: { name: 'book_id' },
    inverseJoinColumn: { name: 'genre_id' },
  })
  genres: Genre[];
}

@ViewEntity('stock')
export class Stock {
  @ViewColumn() total: number;
}

/** Not registered. Deleting one deletes its books. */
@Entity('shelf')
export class Shelf {
  @PrimaryColumn('integer') id: number;
}

class CreateLibrary {
  name = 'CreateLibrary1799020800000';

  async up(runner: QueryRunner) {
    for (const statement of [
      'CREATE TABLE genre (id INTEGER PRIMARY KEY)',
      'CREATE TABLE shelf (id INTEGER PRIMARY KEY)',
      `CREATE TABLE book (id INTEGER PRIMARY KEY, copies INTEGER DEFAULT 0,
         secret VARCHAR(20) DEFAULT 'hidden', shelf_id INTEGER, deleted_at DATETIME(6),
         FOREIGN KEY (shelf_id) REFERENCES shelf (id) ON DELETE CASCADE)`,
      'CREATE TABLE book_genre (book_id INTEGER, genre_id INTEGER, PRIMARY KEY (book_id, genre_id))',
      'CREATE TABLE loan (id INTEGER PRIMARY KEY)',
      'CREATE TABLE note (id INTEGER PRIMARY KEY)',
      'CREATE TRIGGER lend AFTER INSERT ON loan FOR EACH ROW BEGIN UPDATE book SET copies = copies - 1; END',
      'CREATE VIEW stock AS SELECT SUM(copies) AS total FROM book',
    ]) {
      await runner.query(statement);
    }
  }

  async down() {}
}

export const library = [
  EntitiesModule.forFeature([Book, Genre, Stock], { migrations: [CreateLibrary] }),
  TypeOrmModule.forFeature([Shelf]),
];

/** Leaves book 1, with one copy, on shelf 1, and genre 1. */
export function restock({ source }) {
  return source.transaction(async (manager) => {
    for (const table of ['book_genre', 'book', 'genre', 'shelf', 'loan', 'note']) {
      await manager.query(`DELETE FROM ${table}`);
    }
    await manager.insert(Shelf, { id: 1 });
    await manager.insert(Genre, { id: 1 });
    await manager.insert(Book, { id: 1, copies: 1, shelf_id: 1 });
  });
}
