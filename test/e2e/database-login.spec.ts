import { join } from 'node:path';
import {
  createDatabase,
  describeWith,
  LOOPBACK,
  pathOf,
  runCli,
  runOrThrow,
  scratchDirectory,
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
    expect(await migrate(url.href)).toMatchObject({ code: 0 });
  });
});

describeWith('mariadb', 'openssl')('over TLS', () => {
  it('the certificate must be trusted, and valid for the host in the URL', async () => {
    const cwd = scratchDirectory();
    const request = `req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:${LOOPBACK}`;
    await runOrThrow({ file: pathOf('openssl'), args: request.split(' '), cwd });
    const [cert, key] = [join(cwd, 'cert.pem'), join(cwd, 'key.pem')];
    const server = await startMysql('mariadb', [`--ssl-cert=${cert}`, `--ssl-key=${key}`]);
    const url = await server.createDatabase();

    const results = await Promise.all([
      migrate(`${url}?ssl_ca=${cert}`),
      migrate(`${url.replace(LOOPBACK, 'localhost')}?ssl_ca=${cert}`),
      migrate(`${url}?ssl=true`),
      migrate(`${await createDatabase()}?ssl=true`),
    ]);
    expect(results).toMatchObject([
      { code: 0 },
      { code: 1, output: expect.stringContaining('does not match') },
      { code: 1, output: expect.stringContaining('self-signed') },
      { code: 1, output: expect.stringContaining('does not support secure') },
    ]);
  });
});
