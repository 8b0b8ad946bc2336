import { DatabaseFault } from '../database/index.js';
import { GroupCommit } from './group-commit.js';

/** `faultOf` decides how the database answers each batch. */
function setUp(faultOf, weight = 1) {
  const batches = [];
  const committer = {
    commit: async (work) => ({ ...(await work()), acknowledged: Promise.resolve() }),
  };
  const group = new GroupCommit(committer, {
    weightOf: () => weight,
    laneOf: (request) => request,
    async write(_, requests) {
      batches.push(requests.join(''));
      const kind = faultOf(requests, batches.length);
      if (kind) throw new DatabaseFault(kind, kind);
      return { result: requests };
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

  it('lets other writes pass one that waits for a locked row', async () => {
    let locked = true;
    const { submit, all, group } = setUp(
      (requests) => locked && requests.includes('x') && 'locked',
    );
    const waiting = submit('x');
    expect(await all('ab')).toEqual(['a', 'b']);
    const alsoWaiting = submit('x');
    expect(await all('cd')).toEqual(['c', 'd']);
    locked = false;
    expect([await waiting, await alsoWaiting, group.depth]).toEqual(['x', 'x', 0]);
  });

  it('bounds the batch and sheds past the bound of the queue', async () => {
    const { batches, all } = setUp(() => undefined, 1000);
    const results = await all('a'.repeat(52));
    expect(results.slice(49)).toEqual(['a', 'not_applied', 'not_applied']);
    expect(new Set(batches)).toEqual(new Set(['aa']));
  });
});
