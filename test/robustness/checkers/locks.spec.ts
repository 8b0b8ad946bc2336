import { checkLocks } from './locks.js';

const held = (end, until, fence, name = 'job') => ({ name, start: end - 5, end, until, fence });

describe('the checker of locks', () => {
  it('accepts holders in turn, other locks meanwhile, and a grant that came too late', () => {
    const late = held(35, 9, 1);
    expect(checkLocks([held(30, 40, 7), held(10, 20, 3), held(15, 35, 2, 'other'), late])).toEqual(
      [],
    );
  });

  it('rejects a second holder', () => {
    expect(checkLocks([held(10, 50, 3), held(20, 30, 4)])).toEqual([
      'at 20 ms job had two holders, 3 and 4',
    ]);
  });

  it.each([2, 3])('rejects the fence %i after 3', (fence) => {
    expect(checkLocks([held(10, 20, 3), held(30, 40, fence)])).toEqual([
      `at 30 ms job got the fence ${fence} after 3`,
    ]);
  });
});
