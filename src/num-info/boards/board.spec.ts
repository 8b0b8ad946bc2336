import * as fc from 'fast-check';
import { leaderboard } from '../../../test/support/leaderboard.js';
import { pageOf, rankOf } from '../read/ranking.js';
import { Board } from './board.js';
import { LiveBoard, SLICE_ROWS } from './live-board.js';

const KEYS = ['', 'a', 'ab', 'b', 'é', '\uffff', '😀', '😀a', 'z'.repeat(250)].map(
  (key) => `é:${key}`,
);
const EXTREMES = [
  -(2n ** 63n),
  -(2n ** 32n),
  -1n,
  2n ** 31n,
  2n ** 53n,
  2n ** 53n + 1n,
  2n ** 63n - 1n,
];
const key = fc.constantFrom(...KEYS);
const value = fc.oneof(fc.constantFrom(0n, 1n), fc.constantFrom(...EXTREMES));
const changes = fc.array(
  fc.tuple(key, fc.option(fc.tuple(value, fc.string({ unit: 'grapheme' })))),
  { minLength: 5, maxLength: 40 },
);
const question = fc.record({
  sort: fc.constantFrom('info_num', '-info_num'),
  ties: fc.constantFrom(undefined, 'id', 'shared'),
  limit: fc.integer({ min: 1, max: 5 }),
  offset: fc.nat(9),
  around: fc.nat(3),
  prefix: fc.constant('é:'),
});
const byBytes = (a, b) => Buffer.compare(Buffer.from(a.info_key), Buffer.from(b.info_key));

describe('Board', () => {
  it('answers as a sorted list of its counters does', () => {
    fc.assert(
      fc.property(changes, question, key, (steps, asked, me) => {
        const [board, model] = [new Board('é:'), new Map()];
        steps.forEach(([info_key, fields], step) => {
          if (!fields) return void (model.delete(info_key), board.delete(info_key));
          const id = model.get(info_key)?.id ?? 2 ** 53 - 1 - ((step * 7) % 41);
          model.set(info_key, { id, name: fields[1], info_key, info_num: fields[0] });
          board.set(model.get(info_key));
        });
        const counters = [...model.values()];
        const { sort, ties, limit, offset, around } = asked;
        const { items, rankOf: due } = leaderboard(counters, sort, ties);
        const page = items.slice(offset, offset + limit);
        expect(pageOf(asked, board.list(asked)).items).toEqual(page);
        if (page.length > 0) {
          expect(pageOf(asked, board.list(asked, items[offset - 1])).items).toEqual(page);
        }
        expect(rankOf(me, asked, board.around(me, asked))).toEqual(due(me, around));
        expect(board.between()).toEqual(counters.toSorted(byBytes));
        expect(board.sum).toBe(counters.reduce((sum, each) => sum + each.info_num, 0n));
      }),
      { seed: 1, numRuns: 1000 },
    );
  });

  it('takes no more memory however long its counters change', () => {
    const board = new Board('');
    const bytesAfter = (rounds) => {
      for (let n = 0; n < rounds * 3000; n++) {
        board.set({ id: n % 3000, name: '', info_key: `k${n % 3000}`, info_num: BigInt(n) });
      }
      return board.bytes;
    };
    expect(bytesAfter(2) * 1.1).toBeGreaterThan(bytesAfter(20));
    expect(board.isSparse).toBe(false);
    for (let n = 0; n < 2900; n++) board.delete(`k${n}`);
    expect(board.isSparse).toBe(true);
  });
});

describe('LiveBoard', () => {
  const row = (n, info_num = 0n) => ({ id: n, name: '', info_key: String(1e5 + n), info_num });
  const edits = fc.array(
    fc.tuple(fc.nat(2 * SLICE_ROWS + 9), fc.option(fc.bigInt(1n, 9n), { freq: 2 })),
    { minLength: 30, maxLength: 60 },
  );

  it('gives up, and does not hold up the process, where most rows are gone', async () => {
    const live = new LiveBoard('');
    for (let n = 0; n < 4 * SLICE_ROWS; n++) live.apply(row(n).info_key, row(n));
    await expect(live.readTable(async () => [])).rejects.toThrow('deleted by hand');
    expect(live.board.size).toBe(4 * SLICE_ROWS);
  });

  it('equals the table after a pass that writes overtake, and after changes by hand', async () => {
    await fc.assert(
      fc.asyncProperty(edits, edits, async (logged, byHand) => {
        const table = Array.from({ length: 2 * SLICE_ROWS + 5 }, (_, n) => row(n));
        const live = new LiveBoard('');
        const edit = ([n, value]) => (table[n] = value === null ? undefined : row(n, value));
        const write = (each) => live.apply(row(each[0]).info_key, edit(each));
        const pending = [...logged];
        const readSlice = async (after = '') => {
          pending.splice(0, 5).forEach(write);
          const rows = table.filter((each) => each?.info_key > after).slice(0, SLICE_ROWS);
          pending.splice(0, 5).forEach(write);
          return rows;
        };
        const differences = () => {
          const [held, due] = [live.board.between(), table.filter(Boolean)];
          const wrong = due.filter(
            (each, n) => each.id !== held[n]?.id || each.info_num !== held[n].info_num,
          );
          return wrong.length + Math.abs(held.length - due.length);
        };
        await live.readTable(readSlice);
        expect(differences()).toBe(0);
        byHand.forEach(edit);
        await live.readTable(readSlice);
        expect(differences()).toBe(0);
      }),
      { seed: 1, numRuns: 15 },
    );
  });
});
