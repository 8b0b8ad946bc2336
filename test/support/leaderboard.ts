/** What a page or a rank must hold, worked out in the plainest way. */
export function leaderboard(counters, sort: string, ties?: string) {
  const sign = sort === 'info_num' ? 1n : -1n;
  const sorted = counters.toSorted(
    (a, b) => Number(sign * (BigInt(a.info_num) - BigInt(b.info_num))) || a.id - b.id,
  );
  const firstWith = new Map();
  const ranks = sorted.map(({ info_num }, index) =>
    ties === 'shared' ? firstWith.getOrInsert(info_num, index + 1) : index + 1,
  );
  const items = ties ? sorted.map((item, index) => ({ ...item, rank: ranks[index] })) : sorted;
  return {
    items,
    rankOf(key: string, around: number) {
      const index = sorted.findIndex(({ info_key }) => info_key === key);
      const near = items.slice(Math.max(0, index - around), index + around + 1);
      return index < 0 ? null : { rank: ranks[index], total: items.length, items: near };
    },
  };
}
