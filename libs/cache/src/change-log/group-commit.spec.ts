import { DatabaseFault } from '../database/index.js';
import { GroupCommit } from './group-commit.js';

/** `faultOf` decides how the database answers each batch. */
function setUp(faultOf, weight = 1, locked = new Set(), whileLocking?) {
  const batches = [];
  const group = new GroupCommit({
    weightOf: () => weight,
    rowsOf: (request) => [...request],
    riskOf: () => undefined,
    // Digits are rows that do not exist.
    probe: async (rows) => ({
      present: new Set(rows.filter((row) => Number.isNaN(Number(row)))),
      locked: new Set(rows.filter((row) => locked.has(row))),
    }),
    async write(first, admit) {
      await whileLocking?.();
      const requests = [...first, ...admit((request) => first.includes(request))];
      batches.push(requests.join(''));
      const kind = faultOf(requests, batches.length);
      if (kind) throw new DatabaseFault(kind, kind);
      return { result: requests, acknowledged: Promise.resolve() };
    },
  });
  const submit = (request) => group.submit(request).catch((error) => error.code);
  return { group, batches, submit, all: (text) => Promise.all([...text].map(submit)) };
}

describe('GroupCommit', () => {
  it('runs a batch again after a deadlock', async () => {
    const { batches, all } = setUp((_, attempt) => attempt === 1 && 'conflict');
    expect(await all('abc')).toEqual(['a', 'b', 'c']);
    expect(batches).toEqual(['abc', 'abc']);
  });

  it('never runs a batch again after a commit of unknown outcome', async () => {
    const { batches, all, group } = setUp(() => 'unknown');
    expect(await all('ab')).toEqual(['outcome_unknown', 'outcome_unknown']);
    expect([batches, group.depth]).toEqual([['ab'], 0]);
  });

  it.each(['rejected', 'conflict'])('fails only the request that is always %s', async (kind) => {
    const { all } = setUp((requests) => requests.includes('c') && kind);
    expect(await all('abcde')).toEqual(['a', 'b', 'not_applied', 'd', 'e']);
  });

  it('parks whatever names a locked row, and tries it again only once that is free', async () => {
    const locked = new Set('x');
    const isLocked = (requests) => [...requests.join('')].some((row) => locked.has(row));
    const { submit, all, group, batches } = setUp((each) => isLocked(each) && 'locked', 1, locked);
    const waiting = [submit('ax')];
    expect(await all('ab')).toEqual(['a', 'b']);
    waiting.push(submit('cx'));
    expect(await all('cd')).toEqual(['c', 'd']);
    locked.clear();
    expect([await Promise.all(waiting), group.depth]).toEqual([['ax', 'cx'], 0]);
    expect(batches).toEqual(['axab', 'ab', 'cd', 'axcx']);
  });

  it('keeps new rows apart from the rest after a wait that no row explains', async () => {
    let isGapLocked = true;
    const { submit, all, batches } = setUp((each) => isGapLocked && each.includes('1') && 'locked');
    const waiting = submit('1');
    expect(await all('a2b')).toEqual(['a', '2', 'b']);
    isGapLocked = false;
    expect(await waiting).toBe('1');
    expect(batches.filter((batch) => batch.includes('a'))).toEqual(['1a2b', 'ab']);
  });

  it.each([
    [undefined, ['aba', 'ca'], 'a'],
    ['unknown', ['aba', 'ca'], 'outcome_unknown'],
    ['conflict', ['aba', 'aba', 'ca'], 'a'],
  ])(
    'lets latecomers share a turn at its rows, in order, and its end: %s',
    async (kind, due, answer) => {
      let late;
      const arrive = () => void (late ??= all('aca'));
      const { batches, all, group } = setUp(
        (_, attempt) => attempt === 1 && kind,
        1,
        undefined,
        arrive,
      );
      await all('ab');
      expect([await late, batches, group.depth]).toEqual([[answer, 'c', 'a'], due, 0]);
    },
  );

  it('bounds the batch and sheds past the bound of the queue', async () => {
    const { batches, all } = setUp(() => undefined, 1000);
    const results = await all('a'.repeat(52));
    expect(results.slice(49)).toEqual(['a', 'not_applied', 'not_applied']);
    expect(new Set(batches)).toEqual(new Set(['aa']));
  });
});
