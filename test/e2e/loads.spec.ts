import { Test } from '@nestjs/testing';
import { Committer, tag } from '../../src/changes/index.js';
import { CacheService } from '../../src/cache/index.js';
import { AppModule, NumInfoAdapter, Settings } from '../../src/index.js';
import { eventually, sqliteStack } from '../support/index.js';

describe('a load that a write overtakes', () => {
  let app;

  beforeAll(async () => {
    const settings = new Settings(await sqliteStack.create());
    const module = await Test.createTestingModule({
      imports: [AppModule.forRoot({ settings })],
    }).compile();
    app = await module.createNestApplication(new NumInfoAdapter()).init();
  });
  afterAll(() => app.close());

  it.each([
    ['value', (load) => load.resolve('old')],
    ['error', (load) => load.reject(new Error('old'))],
  ])('gives its %s to earlier reads only', async (key, finish) => {
    const loads = [];
    const load = () => new Promise((resolve, reject) => loads.push({ resolve, reject }));
    const read = () =>
      app
        .get(CacheService)
        .read({ key, tags: [tag(key)], load })
        .then(
          ({ entry }) => entry.value,
          (error) => error.message,
        );

    const earlier = read();
    await eventually(() => expect(loads).toHaveLength(1));
    await app.get(Committer).invalidate([tag(key)]);
    const later = [read(), read()];
    // This waits for a poll, by which time the later reads are past their fence.
    await app.get(Committer).invalidate([tag('other')]);
    finish(loads[0]);
    await eventually(() => expect(loads).toHaveLength(2));
    loads[1].resolve('new');

    expect(await Promise.all([earlier, ...later])).toEqual(['old', 'new', 'new']);
  });
});
