import { databaseUrl } from '../../src/config/index.js';
import { migrate } from '../../src/database/index.js';
import { COLUMN_NAMES } from '../../src/num-info/index.js';
import { methodsOf } from '../support/grpc.js';
import {
  connectAny,
  describeWith,
  eventually,
  sqliteStack,
  stacks,
  startPeers,
  startRedis,
} from '../support/index.js';

// These fail when the entity gains a column, and so point at what must follow.
describe("the entity's columns", () => {
  it.each(stacks)('are those that src/database/migrations.ts makes on $name', async (stack) => {
    const { DATABASE_URL } = await stack.create();
    await migrate(databaseUrl(DATABASE_URL));
    const query = await connectAny(DATABASE_URL);
    await query("INSERT INTO num_info (info_key) VALUES ('a')");
    const [row] = await query('SELECT * FROM num_info');
    expect(Object.keys(row)).toEqual(COLUMN_NAMES);
  });

  it('are those of Counter in numinfo.proto', () => {
    const { field } = methodsOf().Get.responseType.type as { field: { name: string }[] };
    expect(field.map(({ name }) => name).sort()).toEqual(
      [...COLUMN_NAMES, 'rank', 'version'].sort(),
    );
  });
});

describeWith('redis')('a value in Redis', () => {
  it('is short, and comes back as it was', async () => {
    const redis = await startRedis();
    const env = { ...(await sqliteStack.create()), REDIS_URL: redis.url };
    const [a, b] = await startPeers(env, env);
    // The store's own encoding would revive such a name as a date.
    const counter = {
      info_key: 'likes',
      name: '_date_2027-01-04T00:00:00.000Z',
      info_num: '-9223372036854775808',
    };
    await a.http.post('/v1/num-infos', counter);
    await a.http.post('/v1/cache/invalidate');

    const paths = [
      '/key/likes',
      // Fewer missing keys would be loaded one by one.
      `/lookup?key=likes${'&key=none'.repeat(101)}`,
      '?limit=1',
      '/key/likes/rank',
      '/sum',
      '/key/likes/badge.svg',
    ];
    for (const [index, path] of paths.map((each) => `/v1/num-infos${each}`).entries()) {
      const { text } = await a.http.get(path);
      const stored = async () => ((await redis.call('KEYS', '*:cache:*')) as string[]).length;
      await eventually(async () => (await stored()) > index);
      expect(await b.http.get(path)).toMatchObject({ level: 'redis', text });
    }
    const [key] = (await redis.call('KEYS', '*=num_info:key:likes')) as string[];
    expect(await redis.call('STRLEN', key)).toBeLessThan(
      Object.values(counter).join('').length + 65,
    );
  });
});
