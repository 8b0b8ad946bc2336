import { checkBooks } from './books.js';

const at = '2027-01-01T00:00:00.000Z';
const change = (by, info_num) => ({ at, info_key: 'sale:a', by, info_num });
const changes = [change(5, 5), change(-1, 4), change(1, 5)];
const seriesOf = (added, removed) => [{ prefix: 'sale:', items: [{ at, added, removed }] }];
const sound = {
  changes,
  series: seriesOf(6, 1),
  stored: { 'sale:a': 5 },
  fed: changes,
  feedErrors: [],
  sums: [5],
  units: 5,
};

it.each([
  ['nothing wrong', {}, []],
  ['a change that was not recorded', { stored: { 'sale:a': 5, b: 1 } }, ['replay']],
  [
    'changes out of order',
    { changes: changes.toReversed(), fed: changes.toReversed() },
    ['replay'],
  ],
  ['a series that lacks two changes that cancel', { series: seriesOf(5, 0) }, ['series']],
  ['a feed that skips', { fed: changes.slice(0, 2) }, ['feed']],
  ['a feed that repeats', { fed: [...changes, changes[2]] }, ['feed']],
  ['a feed that was refused', { feedErrors: ['410'] }, ['feed']],
  ['a hold that returned twice', { sums: [5, 6] }, ['units']],
])('judges books with %s', (_, wrong, broken) => {
  const found = Object.entries(checkBooks({ ...sound, ...wrong }));
  expect(found.filter(([, violations]) => violations.length > 0).map(([name]) => name)).toEqual(
    broken,
  );
});
