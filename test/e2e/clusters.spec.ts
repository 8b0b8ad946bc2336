import { setTimeout as sleep } from 'node:timers/promises';
import { Test } from '@nestjs/testing';
import { TypeOrmModule } from '@nestjs/typeorm';
import { DataSource, EntitySchema } from 'typeorm';
import { EntityCache, FreshCacheModule } from '../../libs/cache/src/public.js';
import {
  connectSql,
  databaseOf,
  describeWith,
  eventually,
  increment,
  readCounter,
  runCli,
  setCounter,
  sql,
  sqliteStack,
  startGalera,
  startGroup,
  startInstance,
  startMysql,
  startPeers,
  startProxy,
  startRedis,
  type MysqlGroup,
} from '../support/index.js';

const TALLY = '/v1/tallies/online';
const valueOf = async (instance, key) => (await readCounter(instance, key)).body.info_num;
const untilSet = (instance, key, value) =>
  eventually(async () => (await setCounter(instance, key, value)).status < 300);

async function expectRefusal(DATABASE_URL, cause) {
  expect(await runCli([], { DATABASE_URL })).toEqual({
    code: 1,
    output: expect.stringMatching(cause),
  });
}

/** The instance stops serving, no other starts, and `copy` gets the counter `n` out. */
async function expectWayOut(instance, url, cause) {
  await eventually(() => instance.output.includes(cause));
  expect((await readCounter(instance, 'n')).body.code).toBe('unavailable');
  expect((await increment(instance, 'n')).body.code).toBe('not_applied');
  expect((await instance.http.get('/health/ready')).status).toBe(503);
  await expectRefusal(url, new RegExp(`${cause}.*writes could be lost.*numinfo copy`));

  const { DATABASE_URL } = await sqliteStack.create();
  expect(await runCli(['copy', '--from', url, '--to', DATABASE_URL])).toMatchObject({ code: 0 });
  expect(await valueOf(await startInstance({ DATABASE_URL }), 'n')).toBe(7);
}

const Item = new EntitySchema<{ id: number; amount: number }>({
  name: 'item',
  columns: { id: { type: 'integer', primary: true }, amount: { type: 'integer' } },
});

/** An application with nothing but TypeORM and the cache. */
async function startApplication(url) {
  const imports = [
    TypeOrmModule.forRoot({
      ...{ type: 'mysql', url, entities: [Item], synchronize: true },
      extra: { allowPublicKeyRetrieval: true },
    }),
    FreshCacheModule.forRoot(),
  ];
  const app = await Test.createTestingModule({ imports }).compile();
  app.useLogger(false);
  await app.init();
  const items = app.get(DataSource).getRepository(Item);
  const load = async () => (await items.findOneByOrFail({ id: 1 })).amount;
  return {
    save: (amount) => items.save({ id: 1, amount }),
    read: () => app.get(EntityCache).wrap('item', load),
    close: () => app.close(),
  };
}

describeWith(
  'mysql',
  'mysqlClient',
  'redis',
  'cc',
)('on a replication group', () => {
  let group: MysqlGroup;
  const createDatabase = async () => databaseOf(await group.createDatabase());

  beforeAll(async () => {
    group = await startGroup();
    // The weakest settings: nobody waits for a backlog, and a member that is cut off stays.
    for (const { url } of group.members) {
      await sql(url, "SET GLOBAL group_replication_consistency = 'EVENTUAL'");
      await sql(url, 'SET GLOBAL group_replication_unreachable_majority_timeout = 0');
    }
  }, 240_000);

  it('names the cause when it cannot use a server', async () => {
    const primary = await group.primary();
    const [secondary] = group.without(primary);
    await sql(primary.url, 'CREATE USER plain');
    await sql(primary.url, 'GRANT ALL ON numinfo.* TO plain');
    const lone = await startMysql('mysql');
    const list = `mysql://root@127.0.0.1:${lone.port},127.0.0.1:${secondary.port}/mysql`;
    await Promise.all([
      expectRefusal(`${primary.url.replace('root', 'plain')}/numinfo`, /SELECT on performance_sch/),
      expectRefusal(
        list,
        `${lone.port}: .*in no replication group.*${secondary.port}: .*read-only`,
      ),
    ]);
    await lone.kill();
  });

  it('takes a switch for no copy, even if no instance saw it', async () => {
    const env = { DATABASE_URL: group.urlOf(), REDIS_URL: (await startRedis()).url };
    const [a] = await startPeers(env);
    await setCounter(a, 'n', 1);
    await a.http.put(TALLY, { value: 7, ttl_ms: 600_000 });
    await a.stop();

    await group.switchTo(group.without(await group.primary())[0]);
    await a.start();
    expect((await increment(a, 'n')).body.info_num).toBe(2);
    expect((await a.http.get(TALLY)).body.value).toBe(7);
    await a.kill();
  });

  it('reads nothing from a replaced primary, nor from a successor with a backlog', async () => {
    const old = await group.primary();
    const others = group.without(old);
    const name = await createDatabase();
    // As a router that has not heard of the election.
    const router = await startProxy(old.url);
    const routed = group.urlOf(name, [Number(new URL(router.url).port)]);
    const ports = group.members.map(({ port }) => port);
    const listed = await startInstance({ DATABASE_URL: group.urlOf(name, ports) });
    const stranded = await startInstance({ DATABASE_URL: routed });
    const application = await startApplication(routed);
    await Promise.all([setCounter(listed, 'n', 1), application.save(1)]);

    // The secondaries apply nothing from the insert on.
    await sql(`${old.url}/${name}`, 'CREATE TABLE obstacle (id INT PRIMARY KEY)');
    const blockers = await Promise.all(others.map(({ url }) => connectSql(`${url}/${name}`)));
    for (const blocker of blockers) {
      await blocker.query("SET group_replication_consistency = 'BEFORE'");
      await blocker.query('LOCK TABLES obstacle READ');
    }
    await sql(`${old.url}/${name}`, 'INSERT INTO obstacle VALUES (1)');
    expect((await setCounter(listed, 'n', 2)).status).toBe(200);
    expect([await valueOf(stranded, 'n'), await application.read()]).toEqual([2, 1]);

    stranded.freeze();
    old.freeze();
    const successor = await group.primary(others);
    for (let tries = 0; tries < 2; tries++) {
      expect((await readCounter(listed, 'n')).body).toMatchObject({ code: 'unavailable' });
    }
    for (const blocker of blockers) blocker.destroy();
    expect(await eventually(async () => (await valueOf(listed, 'n')) ?? false)).toBe(2);
    await untilSet(listed, 'n', 3);
    await sql(`${successor.url}/${name}`, 'UPDATE item SET amount = 2');

    // It wakes as the primary of a group that, for all it knows, is whole.
    old.cutOff();
    const reads = Promise.all([
      readCounter(stranded, 'n').then(({ body }) => body.code ?? body.info_num),
      Promise.race([application.read().catch(() => 'no answer'), sleep(5000, 'no answer')]),
    ]);
    old.thaw();
    stranded.thaw();
    expect(await reads).toEqual(['unavailable', 'no answer']);

    router.redirectNew(successor.port);
    expect(await eventually(async () => (await valueOf(stranded, 'n')) ?? false)).toBe(3);
    expect(await eventually(application.read)).toBe(2);
    await eventually(() => application.save(3));
    expect(await application.read()).toBe(3);
    await Promise.all([application.close(), listed.kill(), stranded.kill(), old.kill()]);
    group.members.splice(group.members.indexOf(old), 1);
  });

  it('refuses it once it has several primaries, and lets the data out', async () => {
    const url = group.urlOf(await createDatabase());
    const instance = await startInstance({ DATABASE_URL: url });
    await setCounter(instance, 'n', 7);
    await sql(group.members[0].url, 'SELECT group_replication_switch_to_multi_primary_mode()');
    await expectWayOut(instance, url, 'a multi-primary group');
  });
});

describeWith('mariadb', 'galera')('on Galera', () => {
  it('serves on one node, refuses two, and lets the data out', async () => {
    const first = await startGalera();
    const url = await first.createDatabase();
    const instance = await startInstance({ DATABASE_URL: url });
    expect((await setCounter(instance, 'n', 7)).status).toBe(201);
    const second = await first.addNode();
    await expectWayOut(instance, `${second.url}/${databaseOf(url)}`, 'a Galera cluster of 2 nodes');
  });
});
