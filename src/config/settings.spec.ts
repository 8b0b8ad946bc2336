import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { databaseName, databaseUrl } from './database-url.js';
import { envFile } from './environment.js';
import { addressText, redisName, redisUrl } from '#cache';
import { Settings } from './settings.js';

describe('settings', () => {
  it.each(['docs/settings.md', '.env.example'])('are all in %s', (file) => {
    const names: string[] = [];
    new Settings(new Proxy({}, { get: (_, name: string) => void names.push(name) }));
    const words = readFileSync(file, 'utf8').split(/\W+/);
    expect(names).toContain('PORT');
    expect(names.filter((name) => !words.includes(name))).toEqual([]);
  });

  it('carries any password through either URL', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), (password) => {
        const login = `u:${encodeURIComponent(password)}`;
        expect(databaseUrl(`mysql://${login}@db/app`)).toMatchObject({ password, port: 3306 });
        expect(redisUrl(`redis+cluster://${login}@a:1,b:2`)).toMatchObject({ password });
      }),
      { seed: 1 },
    );
  });

  it('reads a list of database servers in order, whatever the password holds', () => {
    const host = fc.oneof(fc.domain(), fc.ipV4(), fc.constant('::1'));
    const server = fc.record({ host, port: fc.integer({ min: 1, max: 65_535 }) });
    const list = fc.uniqueArray(server, { minLength: 2, selector: addressText });
    fc.assert(
      fc.property(list, fc.string(), (servers, password) => {
        const hosts = servers.map(addressText).join();
        const written = encodeURIComponent(password).replaceAll('%2C', ',');
        const location = databaseUrl(`mysql://u:${written}@${hosts}/app?ssl=true`);
        expect(location).toMatchObject({ servers, password, database: 'app', tls: {} });
        expect(databaseName(location)).toBe(`mysql://u@${hosts}/app`);
      }),
      { seed: 1 },
    );
    expect(databaseUrl('mysql://u:a,b@db/app')).not.toHaveProperty('servers');
  });

  it.each([
    ['a,,b/app', 'empty place'],
    ['a,/app', 'empty place'],
    ['a,a:3306/app', 'twice'],
    ['a,b:port/app', 'must be sqlite:path or mysql://'],
    ['a,b/app?socket=/run/s', 'both a socket and a list'],
    ['a,b', 'name of a database'],
  ])('refuses the list of servers in %s', (rest, cause) => {
    expect(() => databaseUrl(`mysql://u:p@${rest}`)).toThrow(cause);
  });

  it("asks for MySQL's public key only on loopback, or when told to", () => {
    const asks = (rest: string) => databaseUrl(`mysql://u:p@${rest}`)['allowPublicKeyRetrieval'];
    expect(['localhost/a', '[::1]/a', 'db/a?allowPublicKeyRetrieval=true'].map(asks)).toEqual([
      true,
      true,
      true,
    ]);
    expect(['db/a', '127.0.0.1/a?allowPublicKeyRetrieval=false'].map(asks)).toEqual([false, false]);
    expect(['localhost:1,localhost:2/a', 'localhost,db/a'].map(asks)).toEqual([true, false]);
  });

  it('reads each Redis topology', () => {
    expect(redisUrl('rediss://[::1]/3')).toMatchObject({
      nodes: [{ host: '::1', port: 6379 }],
      db: 3,
      tls: {},
    });
    expect(redisUrl('redis+sentinel://a,b:1/main/2')).toMatchObject({
      nodes: [
        { host: 'a', port: 26379 },
        { host: 'b', port: 1 },
      ],
      master: 'main',
      db: 2,
      tls: undefined,
    });
  });

  it.each([
    ['DATABASE_URL', 'mysql://u:hunter2@db'],
    ['DATABASE_URL', 'mysql://u:hunter2#x@db/app'],
    ['DATABASE_URL', 'mysql://u:hunter2%@db/app'],
    ['DATABASE_URL', 'mysql://u:hunter2@db/app?ssl_cipher=any'],
    ['DATABASE_URL', 'mysql://u:hunter2@db/app?sslaccept=accept_invalid_certs'],
    ['DATABASE_URL', 'mysql://u:hunter2@db/app?ssl={"rejectUnauthorized":false}'],
    ['DATABASE_URL', 'mysql://u:hunter2@db/app?tls=skip-verify'],
    ['DATABASE_URL', 'mysql://u:12/hunter2@db/app'],
    ['DATABASE_URL', 'mysql://u:hunter2@/app'],
    ['DATABASE_URL', 'mysql+srv://u:hunter2@db/app'],
    ['REDIS_URL', 'rediss://:hunter2@a?ssl_cert_reqs=CERT_NONE'],
    ['REDIS_URL', 'redis://:hunter2@a/1?db=2'],
    ['DATABASE_URL', 'mysql://u:hunter2@db/app?ssl_ca='],
    ['DATABASE_URL', 'postgres://u:hunter2@db/app'],
    ['REDIS_URL', 'redis://:hunter2@a,b'],
    ['REDIS_URL', 'redis://:hunter2/x@a'],
    ['REDIS_URL', 'redis+sentinel://:hunter2@a:1'],
    ['API_KEYS', 'hunter2'],
    ['API_KEYS', 'hunter2:admin'],
    ['API_KEYS', 'read:hunter2,admin:hunter2'],
  ])('names %s but not its secret in %s', (name, value) => {
    expect(() => new Settings({ [name]: value })).toThrow(new RegExp(`^${name} (?!.*hunter2)`));
  });
});

describe('a URL as a provider hands it out', () => {
  const verified = { tls: { verifyIdentity: true } };
  const socket = { socketPath: '/cloudsql/p:r:i', tls: undefined };

  it.each([
    ['mysql://u:p@db.example:25060/app?ssl-mode=REQUIRED', verified],
    ['mysql://u:p@db.example/app?sslaccept=strict', verified],
    ['mysql://u:p@db.example/app?ssl={"rejectUnauthorized":true}', verified],
    ['mysql2://u:p@db.example/app?ssl_mode=verify_identity', verified],
    ['mysql://u:p@db.example/app?sslMode=VERIFY_CA', verified],
    ['jdbc:mysql://db.example/app?user=u&password=p&useSSL=true&requireSSL=false', verified],
    ['mysql://u:p@db.example/app?ssl-mode=DISABLED', { tls: undefined }],
    ['mysql://u:p@db.example/app?reconnect=true', { tls: undefined }],
    ['mysql+pymysql://u:p@/app?unix_socket=/cloudsql/p:r:i&charset=utf8mb4', socket],
    ['mysql://u:p@localhost/app?socket=/cloudsql/p:r:i', socket],
  ])('is read: %s', (url, rest) => {
    expect(databaseUrl(url)).toMatchObject({ user: 'u', password: 'p', database: 'app', ...rest });
  });

  it.each([
    ['valkeys://default:a+b=@r.example:6380', { username: 'default', tls: {} }],
    ['valkey+cluster://:a+b=@r.example,s.example', { topology: 'cluster', tls: undefined }],
    ['rediss://:a+b=@r.example/0?ssl_cert_reqs=required', { tls: {} }],
    ['redis://:a+b=@r.example?family=0', { tls: undefined }],
    ['r.example:6380,password=a+b=,ssl=True,abortConnect=False', { tls: {} }],
    ['unix://:a+b=@/run/r.sock?db=2', { path: '/run/r.sock', db: 2 }],
    ['redis+sentinel://:a+b=@r.example/main?sentinel_password=c+d', { sentinelPassword: 'c+d' }],
  ])('is read: %s', (url, rest) => {
    expect(redisUrl(url)).toMatchObject({ password: 'a+b=', ...rest });
  });

  it('never shows a password in a name or a refusal, even if it is not encoded', () => {
    const marks = fc.string({ unit: fc.constantFrom(...'1@/?#%:&=,'), maxLength: 4 });
    const shown = (name: () => string) => {
      try {
        return name();
      } catch (error) {
        return String(error);
      }
    };
    fc.assert(
      fc.property(marks, marks, (before, after) => {
        const login = `u:${before}hunter2${after}`;
        expect(shown(() => databaseName(databaseUrl(`mysql://${login}@db/app`)))).not.toMatch(
          /hunter2/,
        );
        expect(shown(() => redisName(redisUrl(`redis://${login}@r`)))).not.toMatch(/hunter2/);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});

describe("a value from another tool's env file", () => {
  it.each(['"post:"', "'post:'", '"post:" # public', '\uFEFFpost:\r'])('is read: %j', (value) => {
    expect(new Settings({ PUBLIC_READ_PREFIXES: value }).publicReadPrefixes).toEqual(['post:']);
  });

  it.each([
    ['DATABASE_URL', '', 'empty'],
    ['DATABASE_URL', '""', 'empty'],
    ['REDIS_URL', ' \r', 'empty'],
    ['API_KEYS', '', 'empty'],
    ['DATABASE_URL', 'sqlite:/data/a.db # on the volume', 'comment'],
    ['DATABASE_URL', 'sqlite:${DATA}/a.db', 'not expanded'],
    ['DATABASE_URL', 'mysql://u:$(PASSWORD)@db/app', 'not expanded'],
    ['DATABASE_URL', 'mysql://u:<password>@db/app', 'placeholder'],
    ['DATABASE_URL', 'sqlite:undefined', 'missing variable'],
    ['DATABASE_URL', 'sqlite:~/a.db', 'no ~'],
    ['DATABASE_URL', 'sqlite:a.db?mode=rwc', 'parameters'],
    ['DATABASE_URL', 'sqlite:///./a.db', 'relative'],
    ['DATABASE_URL', 'sqlite:///:memory:', 'not durable'],
    ['REDIS_URL', 'redis://undefined:6379', 'missing variable'],
    ['API_KEYS', 'admin:$ADMIN_KEY', 'not expanded'],
    ['API_KEYS', 'admin:%ADMIN_KEY%', 'not expanded'],
    ['API_KEYS', 'admin:{{secret}}', 'not expanded'],
    ['API_KEYS', 'admin:null', 'missing variable'],
    ['API_KEYS', 'admin:CHANGE_ME', 'placeholder'],
    ['API_KEYS', 'admin:"a1"', 'quotes'],
    ['API_KEYS', 'admin:a1;read:b2', 'commas'],
    ['API_KEYS', 'admin:a1\\n', 'line break'],
    ['GRPC_PORT', 'tcp://10.0.0.1:6666', 'Kubernetes'],
    ['PUBLIC_READ_PREFIXES', '["post:","stats:"]', 'brackets'],
    ['PUBLIC_READ_PREFIXES', '[post:, stats:]', 'brackets'],
    ['PUBLIC_READ_PREFIXES', 'post: stats:', 'commas'],
  ])('is refused: %s=%j', (name, value, cause) => {
    expect(() => new Settings({ [name]: value })).toThrow(new RegExp(`^${name} .*${cause}`));
  });

  it('is not confused with a real secret, or with an empty setting that is no secret', () => {
    fc.assert(
      fc.property(fc.base64String({ minLength: 16 }), (random) => {
        const secret = `a$b#${random}`;
        const DATABASE_URL = `mysql://u:${encodeURIComponent(`é${secret}`)}@db/app`;
        expect(new Settings({ API_KEYS: `admin:${secret}`, DATABASE_URL, PORT: '' })).toMatchObject(
          {
            apiKeys: [{ secret }],
            database: { password: `é${secret}` },
            port: 9888,
          },
        );
      }),
      { seed: 1 },
    );
  });

  it('.env.example starts as it is, on SQLite', () => {
    const inFile = envFile(readFileSync('.env.example', 'utf8'));
    const env = new Proxy({}, { get: (_, name: string) => inFile(name) });
    expect(new Settings(env).database.engine).toBe('sqlite');
  });
});
