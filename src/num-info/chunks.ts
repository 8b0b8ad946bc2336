/** SQLite binds 32,766 values in a statement, and no row here has more than eight. */
const ROWS_PER_STATEMENT = 4000;

export const chunksOf = <Item>(items: readonly Item[], size = ROWS_PER_STATEMENT) =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
