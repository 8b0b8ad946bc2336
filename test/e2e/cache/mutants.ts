/** One rule taken out of the cache, by replacing a text that stands once in its file. */
export interface Mutant {
  name: string;
  file: string;
  from: string;
  to: string;
  /** The rule has no part on SQLite. */
  needsServer: boolean;
}

const SERVER = true;

// Not here: writerTags, which only NumInfo's own entity has. The specs in ../modules cover those.
const RULES: Record<string, Record<string, [from: string, to: string, needsServer?: true]>> = {
  'entities/write-tags.ts': {
    'write: all that is reached': ['reachOf(tables).filter', '[...tables].filter'],
    'write: stored functions': ['callsCode || ', '', SERVER],
    'write: names as parameters': [" || text.includes('??')", '', SERVER],
    'write: other forms': ["targetsOf(tokens).join(' ') :", "'' :"],
    'write: unreadable SQL': [': text));', ": ''));"],
    'write: triggers': ['table.triggered.size > 0', 'false'],
    'write: cascade of a delete': ["return write.verb === 'delete'", 'return false'],
    'write: cascade of a key': ['setsKey(table, write.values) || ', ''],
    'write: cascade of a column': ['it.isReferenced', 'false'],
    'write: any': [', ...tags.anyTagsOf(table)]', ']'],
    'write: bulk': [': whole)', ': [])'],
    'write: derived columns': [
      'values.has(column.name) || column.isDerived',
      'values.has(column.name)',
    ],
    'write: rowid': ['!table.columns.has(name)', 'false'],
    'write: a new key': ['if (setsKey(table, write.values)) return undefined;', ''],
    'write: rows that cannot be told': [
      'row !== undefined)) return undefined',
      'row !== undefined)) return []',
    ],
    'insert: members': ['[tags.membersTag(table), ...write', '[...write'],
    'insert: values': ['valueTagsOf(table, all, row)', '[]'],
    'insert: defaults': [' && !column.isFilled', ''],
    'insert: counters': [' || column.isCounter', ''],
    'insert: derived values': ['column.isDerived || column.isCounter', 'column.isCounter'],
    'delete: rows': ['[...rows, tags.membersTag(table)]', '[tags.membersTag(table)]'],
    'delete: members': ['[...rows, tags.membersTag(table)]', 'rows'],
    'update: rows': ['[...rows, ...tags.columnTags', '[...tags.columnTags'],
    'update: columns': ['...tags.columnTags(table, names), ', ''],
    'update: values': [', ...valueTagsOf(table, columns, write.values)', ''],
  },
  'entities/read-tags.ts': {
    'read: bulk': ['...tables.map(tags.bulkTag), ', ''],
    'read: views': ['definition ?? writerTags', 'writerTags'],
    'read: any, for a view': ['[tags.anyTag(table), ...table.writerTags]', '[tags.bulkTag(table)]'],
    "read: a view's tables": ['tablesOf(schema, tokensOf({ text: table.definition }), seen);', ';'],
    'read: untracked tables': ['!table.isTracked', 'false'],
    'aggregate: members': ['tags.membersTag(table), ', ''],
    'aggregate: columns': [', ...tags.columnTags(table, names)', ''],
    'aggregate: natural joins': ["sql.is(token, 'natural')", 'false'],
    'aggregate: stars': ["sql.is(token, '*')", 'false'],
    'aggregate: whole tables': ['sql.readsWholeTable(all)', 'false'],
  },
  'entities/row-tags.ts': {
    'scan: rows': ['[...found, ...scan]', 'scan'],
    'scan: members': ['tags.membersTag(table),', ''],
    'scan: filters': ['[...conditions, ...order]', 'order'],
    'scan: order': ['[...conditions, ...order]', 'conditions'],
    'no key: any': ['[tags.anyTag(table)]', '[]'],
    'no key: scan': ['[...scan, ...tags.columnTags', '[...tags.columnTags'],
    'no key: outputs': ['own([...outputs.values()])', '[]'],
    'no key: no spelling': [
      '? given : undefined',
      '? given : given.map((row) => row ?? null)',
      SERVER,
    ],
    'no key: not selected': ['key.size === 0 || [...key.values()].includes(undefined)', 'false'],
    'unique: rows': ["'exhausted') return [...found]", "'exhausted') return []"],
    'unique: all were found': ['found === asked.size', 'found > 0'],
    'unique: is a key': [' && matches.every(isUnique)', ''],
    'unique: type of the value': [
      " && typeof value === 'string'",
      ' && value !== undefined',
      SERVER,
    ],
    'unique: type of the column': ["column.type !== '' && ", ''],
    'lookup: rows': ['[...found, ...values,', '[...values,'],
    'lookup: values': ['[...spellings, undefined]', '[undefined]'],
    'lookup: unknown values': ['[...spellings, undefined]', '[...spellings]'],
    'lookup: filters': ['...sql.columnsIn(source.condition), ...this.cutOrder', '...this.cutOrder'],
    'lookup: order': [
      '...sql.columnsIn(source.condition), ...this.cutOrder',
      '...sql.columnsIn(source.condition)',
    ],
    'lookup: offset': ['this.select.hasOffset', 'false'],
    'lookup: index': ['column.isIndexed && ', ''],
    'lookup: spelling': [' && !spellings.has(undefined)', ''],
    'join: outside filter': [
      '[...sql.columnsIn(root.condition), ...this.cutOrder]',
      'this.cutOrder',
    ],
    'join: outside order': [
      '...sql.columnsIn(root.condition), ...this.cutOrder',
      '...sql.columnsIn(root.condition)',
    ],
    'join: inner': [' || join.isInner', ''],
    'join: limit': [' || isCut(join)', ''],
    'join: distinct': ['select.isDistinct || ', ''],
    'join: to one': ['link.isToOne && isTaken', 'isTaken'],
    'join: all were found': ['link.isToOne && isTaken', 'link.isToOne'],
    'join: same type': ['?.type !== column.type', ' === undefined', SERVER],
  },
  'entities/tags.ts': {
    'tags: any of views': ['({ views }) => views', '() => []'],
    'tags: any beside bulk': ['[bulkTag(table), ...anyTagsOf(table)]', '[bulkTag(table)]'],
    'spelling: integers': [String.raw`/^(0|-?[1-9]\d{0,18})$/.test(value)`, 'true'],
    'spelling: past 2^53': ['Number.isSafeInteger(value)', 'Number.isInteger(value)'],
    'spelling: case': ['value.toLowerCase()', 'value', SERVER],
    'spelling: accents': [String.raw` && /^[\w-]+$/.test(value)`, '', SERVER],
    'spelling: collations': ['PLAIN_COLLATION.test(type)', 'true', SERVER],
    'spelling: UUIDs': ['UUID.test(value)', 'true', SERVER],
  },
  'entities/schema.ts': {
    'schema: unique keys': [' || !isUnique', ''],
    'schema: MyISAM': ['each.isTracked = each.isSound', 'each.isTracked = true', SERVER],
    'schema: triggers that call': ["['call', ...this.functions]", '[]', SERVER],
    'schema: untracked parents': ['children.has(table) || ', ''],
    'schema: untracked triggers': [' || triggered.has(table)', ''],
  },
  'database/catalogue.ts': {
    'catalogue: ON UPDATE': ["'on update|", "'", SERVER],
    'catalogue: generated': ["|(virtual|stored) generated'", "'", SERVER],
    'catalogue: AUTO_INCREMENT': ["'auto_increment'", "'none'", SERVER],
    'catalogue: partial indexes': [' AND NOT i.partial', ''],
    'catalogue: ON CONFLICT': ['%conflict%replace%', 'none'],
  },
  'entities/sql/select.ts': {
    'select: other forms': ['is(token, ...OTHER_FORMS)', 'false'],
    'select: whole tables': [' || readsWholeTable(rest)', ''],
    'select: order by position': ['flatten(order).some(isValue)', 'false'],
    'select: order by an output': ['[outputNamed(column, outputs) ?? column]', '[column]'],
    'select: output in an order': ['mayNameOutput(term, outputs)', 'false'],
    'select: output in a filter': ['mayNameOutput(condition, outputs)', 'false'],
    'select: offset after a comma': ["limit?.find((token) => is(token, ','))", 'undefined'],
    'paging: DISTINCT': ['isDistinct && from', 'from'],
    'paging: inner limit': [' || inner.hasLimit', ''],
    'paging: inner joins': ['joins.some(({ isInner }) => isInner) || ', ''],
    'paging: joins that are used': ['isOutside(root, ref)', 'false'],
  },
  'entities/sql/conditions.ts': {
    'conditions: OR': ["'or', '||'", "'||'"],
    'conditions: BETWEEN': ["'between', ", ''],
  },
  'entities/sql/sources.ts': {
    'sources: commas': ["'straight_join', ','", "'straight_join'"],
    'sources: functions': [' || !PURE.has(keyword) || functions.includes(name)', '', SERVER],
    'sources: functions like built-in ones': [' || functions.includes(name)', '', SERVER],
  },
};

export const MUTANTS: Mutant[] = Object.entries(RULES).flatMap(([file, rules]) =>
  Object.entries(rules).map(([name, [from, to, needsServer = false]]) => ({
    name,
    file,
    from,
    to,
    needsServer,
  })),
);
