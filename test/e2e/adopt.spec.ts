import {
  connectSql,
  createDatabase,
  Daemon,
  eventually,
  keyPath,
  LOOPBACK,
  MAIN,
  runCli,
  scratchDirectory,
  sql,
  stacks,
  startInstance,
  startProxy,
  type Engine,
} from '../support/index.js';

const GO_TABLE = `CREATE TABLE num_info (
  id int(11) NOT NULL AUTO_INCREMENT, name varchar(255) NULL,
  info_key varchar(255) NOT NULL, info_num int(11) NULL, PRIMARY KEY (id, info_key)
) ENGINE = InnoDB DEFAULT CHARSET = utf8`;

const GOOD_ROWS = `INSERT INTO num_info VALUES (1, 'Likes', 'likes', 2147483647), (2, NULL, 'Likes', NULL),
  (5, '赞', 'likes ', -3), (7, 'é', 'líkes', 4), (90, '', 'deleted', 0)`;

const engines = stacks.map(({ engine }) => engine).filter((engine) => engine !== 'sqlite');

const migrate = (DATABASE_URL: string, ...args: string[]) =>
  runCli(['migrate', ...args], { DATABASE_URL });

const definitionOf = async (url: string) =>
  String((await sql(url, 'SHOW CREATE TABLE num_info'))[0]?.['Create Table']);

const stateOf = async (url: string) => [
  await sql(url, 'SHOW TABLES'),
  await definitionOf(url),
  await sql(url, 'SELECT * FROM num_info'),
];

describe.each(engines)('numinfo migrate on %s', (engine: Engine) => {
  let ours: string;

  async function databaseWith(...statements: string[]) {
    const url = await createDatabase(engine);
    for (const statement of statements) await sql(url, statement);
    return url;
  }

  const goDatabase = () => databaseWith(GO_TABLE, GOOD_ROWS, 'DELETE FROM num_info WHERE id = 90');

  /** MySQL spells out a column's character set or not, by how the column came about. */
  const layoutOf = async (url: string) => [
    (await definitionOf(url)).replace(/ AUTO_INCREMENT=\d+| CHARACTER SET \w+| COLLATE \w+/g, ''),
    await sql(url, 'SHOW FULL COLUMNS FROM num_info'),
  ];

  beforeAll(async () => {
    ours = await createDatabase(engine);
    expect((await migrate(ours)).code).toBe(0);
  });

  it("adopts the Go service's table, after a --check that changes nothing", async () => {
    const url = await goDatabase();
    const before = await stateOf(url);
    const saysSo = { code: 0, output: expect.stringContaining('Keys become case-sensitive') };
    expect(await migrate(url, '--check')).toEqual(saysSo);
    expect(await stateOf(url)).toEqual(before);

    expect(await migrate(url)).toEqual(saysSo);
    expect(await layoutOf(url)).toEqual(await layoutOf(ours));
    const { http } = await startInstance({ DATABASE_URL: url });
    expect((await http.get('/v1/num-infos')).body.items).toEqual([
      { id: 1, name: 'Likes', info_key: 'likes', info_num: 2147483647 },
      { id: 2, name: '', info_key: 'Likes', info_num: 0 },
      { id: 5, name: '赞', info_key: 'likes ', info_num: -3 },
      { id: 7, name: 'é', info_key: 'líkes', info_num: 4 },
    ]);
    expect((await http.post(`${keyPath('likes')}/increment`)).body.info_num).toBe(2147483648);
    expect((await http.post('/v1/num-infos', { info_key: '🎉' })).body.id).toBe(91);

    // A newer dump is loaded over the table, and what was cached from the old one is dropped.
    const likes = async () => (await http.get(keyPath('likes'))).body.info_num;
    expect(await likes()).toBe(2147483648);
    for (const statement of ['DROP TABLE num_info', GO_TABLE, GOOD_ROWS]) await sql(url, statement);
    expect(await migrate(url)).toEqual(saysSo);
    // A read that meets the change of tables may get 503, but never the old value.
    expect(await eventually(async () => (await likes()) ?? false)).toBe(2147483647);
  });

  it('lists every row that it cannot take, and changes nothing', async () => {
    const url = await databaseWith(
      GO_TABLE,
      `INSERT INTO num_info VALUES (1, NULL, 'fine', NULL), (2, '', 'twin', 1), (3, '', 'twin', 2),
        (4, '', '', 0), (5, '', '..', 0), (6, '', 'a\\nb', 0), (7, '', 'x', 0), (7, '', 'y', 0),
        (8, '', 'zero', 0), (-1, '', 'below', 0), (9, '', 'TWIN', 0)`,
      'UPDATE num_info SET id = 0 WHERE id = 8',
    );
    const before = await stateOf(url);
    const { code, output } = await migrate(url);
    expect(code).toBe(1);
    expect(output.replace(/ must be .*/g, '').split('\n')).toEqual([
      expect.stringContaining('Using the database mysql://root@'),
      'id -1, key "below": id',
      'id 0, key "zero": id',
      'id 4, key "": info_key',
      'id 5, key "..": info_key',
      'id 6, key "a\\nb": info_key',
      'key "twin" is shared by the ids 2, 3',
      'id 7, key "x": another row has the same id',
      'id 7, key "y": another row has the same id',
      expect.stringContaining('Nothing was changed'),
      '',
    ]);
    expect(await migrate(url, '--check')).toEqual({ code, output });
    expect(await stateOf(url)).toEqual(before);
  });

  it('lists values that would not fit', async () => {
    const url = await databaseWith(
      'CREATE TABLE num_info (id BIGINT, name VARCHAR(300), info_key VARCHAR(300), info_num BIGINT UNSIGNED)',
      `INSERT INTO num_info VALUES (1, REPEAT('n', 256), 'a', 0), (2, '', NULL, 0),
        (3, '', 'c', 9223372036854775808), (NULL, '', 'd', 0), (5, '', REPEAT('k', 256), 0)`,
    );
    const { output } = await migrate(url);
    const fields = Array.from(output.matchAll(/: (\w+) must be/g), ([, field]) => field);
    expect(fields).toEqual(['name', 'info_key', 'info_num', 'id', 'info_key']);
  });

  it('names all that is wrong with a table of another shape', async () => {
    const url = await databaseWith(
      'CREATE TABLE num_info (id INT PRIMARY KEY, info_key VARCHAR(9), info_num DOUBLE, owner INT)',
      'CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES num_info (id))',
      'CREATE TRIGGER stamp BEFORE INSERT ON num_info FOR EACH ROW SET NEW.owner = 1',
    );
    const before = await stateOf(url);
    expect(await migrate(url)).toEqual({
      code: 1,
      output: expect.stringContaining(
        'it lacks the column name; its column info_num is of type double; it has the extra column owner; the table child has a foreign key to it; it has the trigger stamp.',
      ),
    });
    expect(await stateOf(url)).toEqual(before);
  });

  it('adopts the same columns under other keys and in another order', async () => {
    const url = await databaseWith(
      `CREATE TABLE num_info (info_key VARCHAR(191) NOT NULL UNIQUE, name VARCHAR(255) NOT NULL,
        ID BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, info_num BIGINT NOT NULL DEFAULT 0
      ) ENGINE = MyISAM CHARSET latin1`,
      `INSERT INTO num_info VALUES ('é', 'n', 3, 9223372036854775807)`,
    );
    expect((await migrate(url)).code).toBe(0);
    expect(await layoutOf(url)).toEqual(await layoutOf(ours));
    expect(await sql(url, 'SELECT id, name, info_key, info_num FROM num_info')).toEqual([
      { id: '3', name: 'n', info_key: 'é', info_num: '9223372036854775807' },
    ]);
  });

  it('refuses UTF-8 bytes in a latin1 column, and gives the SQL that mends them', async () => {
    const hex = (text: string) => `_latin1 x'${Buffer.from(text).toString('hex')}'`;
    const url = await databaseWith(
      GO_TABLE.replace('utf8', 'latin1'),
      `INSERT INTO num_info VALUES (1, ${hex('赞🎉')}, ${hex('crème')}, 1), (2, 'Été', 'café', 2)`,
    );
    const { code, output } = await migrate(url);
    expect(code).toBe(1);
    expect(output).toContain('UTF-8 bytes in a latin1 column, so "crème" would become "crÃ¨me"');
    expect(output).not.toContain('id 2');

    for (const repair of output.match(/^(ALTER|UPDATE) .*/gm) ?? []) await sql(url, repair);
    expect((await migrate(url)).code).toBe(0);
    expect(await sql(url, 'SELECT name, info_key FROM num_info ORDER BY id')).toEqual([
      { name: '赞🎉', info_key: 'crème' },
      { name: 'Été', info_key: 'café' },
    ]);
  });

  it('is not misled by what its privileges hide', async () => {
    const url = await databaseWith(
      GO_TABLE.replace('id int(11)', 'id bigint').replace('(id, info_key)', '(id)'),
      'CREATE TRIGGER cap BEFORE UPDATE ON num_info FOR EACH ROW SET NEW.info_num = 3',
    );
    const name = new URL(url).pathname.slice(1);
    const privileges = 'SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, DROP, LOCK TABLES';
    await sql(url, `CREATE USER ${name}@${LOOPBACK}`);
    await sql(url, `GRANT ${privileges} ON ${name}.* TO ${name}@${LOOPBACK}`);
    const asUser = () => migrate(url.replace('root', name));
    expect(await asUser()).toEqual({ code: 1, output: expect.stringContaining('trigger') });

    await sql(url, 'DROP TRIGGER cap');
    await sql(url, `GRANT TRIGGER ON num_info TO ${name}@${LOOPBACK}`);
    const other = await databaseWith(
      `CREATE TABLE child (id BIGINT, FOREIGN KEY (id) REFERENCES ${name}.num_info (id))`,
    );
    expect(await asUser()).toEqual({ code: 1, output: expect.stringContaining('foreign key') });

    await sql(other, 'DROP TABLE child');
    expect((await asUser()).code).toBe(0);
  });

  it('keeps writers out while it works, and can be rerun after kill -9 at any step', async () => {
    const url = await goDatabase();
    const before = await stateOf(url);
    const proxy = await startProxy(url);
    const env = { DATABASE_URL: proxy.url };
    const cwd = scratchDirectory();
    const cli = new Daemon({ file: process.execPath, args: [MAIN, 'migrate'], env, cwd });

    const checked = proxy.holdReply(/SHOW CREATE TABLE/);
    await cli.start();
    await checked.reached;
    const writer = await connectSql(url);
    await writer.query('SET lock_wait_timeout = 1');
    const late = writer.query(`INSERT INTO num_info (info_key) VALUES ('')`);
    await expect(late).rejects.toThrow('Lock wait timeout');
    await cli.kill();
    checked.release();
    expect(await stateOf(url)).toEqual(before);

    const altered = proxy.holdReply(/ALTER TABLE num_info DROP/);
    await cli.start();
    await altered.reached;
    await cli.kill();
    altered.release();
    await eventually(async () => expect(await layoutOf(url)).toEqual(await layoutOf(ours)));

    expect((await migrate(url)).code).toBe(0);
    expect(await sql(url, 'SELECT id FROM num_info')).toHaveLength(4);
  });

  it('restarts the log of an earlier database, even if it is killed after its ALTER', async () => {
    const url = await goDatabase();
    await migrate(url);
    const log = () => sql(url, 'SELECT revision, token FROM change_log');
    const earlier = await log();
    for (const statement of ['DROP TABLE num_info', GO_TABLE, GOOD_ROWS]) await sql(url, statement);

    const proxy = await startProxy(url);
    const [env, cwd] = [{ DATABASE_URL: proxy.url }, scratchDirectory()];
    const cli = new Daemon({ file: process.execPath, args: [MAIN, 'migrate'], env, cwd });
    const altered = proxy.holdReply(/ALTER TABLE num_info DROP/);
    await cli.start();
    await altered.reached;
    await cli.kill();
    altered.release();
    await eventually(async () => expect(await layoutOf(url)).toEqual(await layoutOf(ours)));

    expect((await migrate(url)).code).toBe(0);
    expect(await log()).toHaveLength(1);
    expect(await log()).not.toEqual(earlier);
  });
});
