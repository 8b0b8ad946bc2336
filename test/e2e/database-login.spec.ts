import {
  createDatabase,
  describeWith,
  LOOPBACK,
  makeCertificate,
  runCli,
  sql,
  startMysql,
} from '../support/index.js';

const migrate = (DATABASE_URL: string) => runCli(['migrate'], { DATABASE_URL });

describeWith('mysql')('on MySQL', () => {
  it('a user with a password and the documented privileges is enough, on first login', async () => {
    const url = new URL(await createDatabase('mysql'));
    const name = url.pathname.slice(1);
    const privileges = 'SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, DROP';
    await sql(url.href, `CREATE USER ${name} IDENTIFIED BY 'p@ss'`);
    await sql(url.href, `GRANT ${privileges} ON ${name}.* TO ${name}`);
    Object.assign(url, { username: name, password: 'p@ss' });

    expect(await migrate(`${url.href}?allowPublicKeyRetrieval=false`)).toEqual({
      code: 1,
      output: expect.stringContaining('allowPublicKeyRetrieval'),
    });
    expect(await migrate(url.href)).toEqual({
      code: 0,
      output: expect.stringContaining(`Using the database mysql://${name}@${url.host}/${name}.`),
    });

    const [{ socket }] = await sql(url.href, 'SELECT @@socket AS socket');
    const hostless = `mysql://${name}:p%40ss@/${name}?unix_socket=${String(socket)}`;
    expect(await migrate(hostless)).toMatchObject({ code: 0 });
  });
});

describeWith('mariadb', 'openssl')('over TLS', () => {
  it('the certificate must be trusted, and valid for the host in the URL', async () => {
    const { caFile: cert, keyFile: key } = await makeCertificate();
    const server = await startMysql('mariadb', [`--ssl-cert=${cert}`, `--ssl-key=${key}`]);
    const url = await server.createDatabase();

    const results = await Promise.all([
      migrate(`${url}?ssl_ca=${cert}`),
      migrate(`${url.replace(LOOPBACK, 'localhost')}?ssl_ca=${cert}`),
      migrate(`${url}?ssl-mode=REQUIRED`),
      migrate(`${await createDatabase()}?ssl=true`),
      migrate(`${url.replace(LOOPBACK, 'localhost')}?ssl-mode=VERIFY_CA&ssl-ca=${cert}`),
    ]);
    expect(results).toMatchObject([
      { code: 0 },
      { code: 1, output: expect.stringContaining('does not match') },
      { code: 1, output: expect.stringContaining('self-signed') },
      { code: 1, output: expect.stringContaining('does not support secure') },
      { code: 0 },
    ]);
  });
});
