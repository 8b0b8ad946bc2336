import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { Settings } from './settings.js';
import { databaseUrl, redisUrl } from './urls.js';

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

  it("asks for MySQL's public key only on loopback, or when told to", () => {
    const asks = (rest: string) => databaseUrl(`mysql://u:p@${rest}`)['allowPublicKeyRetrieval'];
    expect(['localhost/a', '[::1]/a', 'db/a?allowPublicKeyRetrieval=true'].map(asks)).toEqual([
      true,
      true,
      true,
    ]);
    expect(['db/a', '127.0.0.1/a?allowPublicKeyRetrieval=false'].map(asks)).toEqual([false, false]);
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
    ['DATABASE_URL', 'mysql://u:hunter2@db/app?sslmode=require'],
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
