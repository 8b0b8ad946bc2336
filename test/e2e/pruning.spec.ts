import {
  connectAny,
  eventually,
  increment,
  setCounter,
  stacks,
  startPeers,
} from '../support/index.js';

it.concurrent.each(stacks)('keeps the change log bounded on $name', async (stack) => {
  const env = await stack.create();
  const [first] = await startPeers(env);
  await first.stop();
  const query = await connectAny(env.DATABASE_URL);
  const entries = Array.from({ length: 21_000 }, (_, n) => `(${n + 1}, 1, '')`);
  await query(`INSERT INTO change_log VALUES ${entries.join()}`);
  await query('UPDATE change_clock SET revision = 21000');

  const [instance] = await startPeers(env);
  const oldest = async () =>
    Number((await query('SELECT MIN(revision) AS n FROM change_log'))[0].n);
  await eventually(async () => (await oldest()) === 1000);
  await setCounter(instance, 'a', 1);
  expect((await increment(instance, 'a')).body.info_num).toBe(2);
  expect(await oldest()).toBe(1000);
});

it.concurrent.each(stacks)('bounds the change log by bytes too on $name', async (stack) => {
  const env = await stack.create();
  const [first] = await startPeers(env);
  await first.stop();
  const query = await connectAny(env.DATABASE_URL);
  const halfMb = 'A'.repeat(2 ** 19);
  for (let n = 1; n <= 80; n++)
    await query(`INSERT INTO change_log VALUES (${n}, 1, '=:${halfMb}')`);
  await query('UPDATE change_clock SET revision = 80');

  await startPeers(env);
  await eventually(async () => {
    const [{ n }] = await query('SELECT COUNT(*) AS n FROM change_log WHERE revision <= 80');
    return Number(n) === 63;
  });
});
