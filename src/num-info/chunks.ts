/** SQLite binds 32,766 values in a statement, and no row here has more than eight. */
const ROWS_PER_STATEMENT = 4000;

export const chunksOf = <Item>(items: readonly Item[]) =>
  Array.from({ length: Math.ceil(items.length / ROWS_PER_STATEMENT) }, (_, index) =>
    items.slice(index * ROWS_PER_STATEMENT, (index + 1) * ROWS_PER_STATEMENT),
  );
