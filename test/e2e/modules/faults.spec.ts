import { Controller, Get, Post } from '@nestjs/common';
import { DataSource } from 'typeorm';
import { Acknowledgements } from '#cache';
import { NumInfo } from '../../../src/index.js';
import { eventually, stacks, startProxy, type TcpProxy } from '../../support/index.js';
import { host, latch, type Host } from './host.js';
import { Book, library, restock } from './library.js';

const servers = stacks.filter(({ engine }) => engine !== 'sqlite');

@Controller('books')
class Books {
  constructor(private readonly source: DataSource) {}

  @Get()
  list() {
    return this.source.manager.find(Book);
  }

  @Post('lend')
  async lend() {
    await this.source.manager.decrement(Book, { id: 1 }, 'copies', 1);
  }

  @Post('note')
  async note() {
    await this.source.query('INSERT INTO note VALUES (1)');
  }

  @Post('twin')
  async twin() {
    await this.source.manager.insert(Book, { id: 1 });
  }
}

describe.each(stacks)("a module's own mistake on $name", (stack) => {
  it('is not taken for an outage', async () => {
    const a = await host(await stack.create(), { imports: library, controllers: [Books] });
    await restock(a);
    expect((await a.http.post('/books/twin')).body.code).toBe('internal');
  });
});

describe.each(stacks)('a write that changes nothing, on $name', (stack) => {
  it('still waits for a sync and for the lease holders, since it vouches for the row', async () => {
    const a = await host(await stack.create(), { imports: library });
    await restock(a);
    const acknowledgements = a.app.get(Acknowledgements);
    let waits = 0;
    acknowledgements.settle = async () => void waits++;
    const revision = async () =>
      Number((await a.source.query('SELECT revision FROM change_clock'))[0].revision);
    const before = await revision();
    await a.source.manager.save(Book, { id: 1, copies: 1 });
    expect([waits, await revision()]).toEqual([1, before + 1]);
  });
});

for (const stack of servers) {
  describe(`a module's commit on ${stack.name}`, () => {
    let a: Host, b: Host, proxy: TcpProxy;

    const copies = async () =>
      (
        await b.cache.wrap('book', { entities: [Book] }, () =>
          b.source.manager.findOneBy(Book, { id: 1 }),
        )
      ).copies;
    const written = (key) =>
      eventually(() => b.counters.set(key, { info_num: 2 }), { timeoutMs: 15_000 });

    beforeAll(async () => {
      const env = await stack.create();
      proxy = await startProxy(env.DATABASE_URL);
      a = await host({ ...env, DATABASE_URL: proxy.url }, { imports: library });
      b = await host(env, { imports: library });
    });
    beforeEach(() => restock(a));

    // A whole packet, which the service's own batched COMMIT is not. MySQL's header is longer.
    const BARE_COMMIT = /^[^]{5,7}COMMIT$/;

    it('holds up no other write if its instance stalls', async () => {
      const gate = proxy.holdRequest(BARE_COMMIT);
      const stalled = a.source.manager.update(Book, 1, { copies: 2 });
      await gate.reached;
      await b.source.manager.insert(Book, { id: 2 });
      await b.counters.set('meanwhile', { info_num: 2 });
      expect(await copies()).toBe(1);
      gate.release();
      await stalled;
      expect(await copies()).toBe(2);
    });

    it("gives up a counter's row if its instance stalls", async () => {
      await b.counters.set('held', { info_num: 1 });
      const [locked, ending] = [latch(), latch()];
      const stalled = a.source.transaction(async (manager) => {
        await manager.update(NumInfo, { info_key: 'held' }, { info_num: 7n });
        locked.open();
        await ending.opened;
      });
      await locked.opened;
      await written('held');
      ending.open();
      await expect(stalled).rejects.toMatchObject({ code: 'not_applied' });
    });

    it('invalidates even if its answer is lost', async () => {
      expect(await copies()).toBe(1);
      void proxy.dropReply(BARE_COMMIT);
      const write = a.source.manager.update(Book, 1, { copies: 2 });
      await expect(write).rejects.toMatchObject({ code: 'outcome_unknown' });
      await eventually(async () => (await copies()) === 2);
    });

    it('leaves no short idle limit on its connection', async () => {
      const runner = a.source.createQueryRunner();
      await runner.manager.insert(NumInfo, { info_key: 'idle' });
      const [{ idle }] = await runner.query('SELECT @@wait_timeout AS idle');
      await runner.release();
      expect(Number(idle)).toBeGreaterThan(60);
    });
  });
}

for (const stack of servers) {
  describe(`a module's route in an outage of ${stack.name}`, () => {
    let a: Host, proxy: TcpProxy;
    const UNKNOWN = { status: 503, code: 'outcome_unknown' };

    beforeAll(async () => {
      const env = await stack.create();
      proxy = await startProxy(env.DATABASE_URL);
      a = await host(
        { ...env, DATABASE_URL: proxy.url },
        { imports: library, controllers: [Books] },
      );
      await restock(a);
    });
    afterEach(() => proxy.restore());

    it('does not deny a write whose answer was lost', async () => {
      void proxy.dropReply(/INSERT INTO note/);
      expect((await a.http.post('/books/note')).body).toMatchObject(UNKNOWN);
      expect(await a.source.query('SELECT id FROM note')).toHaveLength(1);
    });

    it('answers 503 while there is no connection', async () => {
      proxy.cut();
      expect((await a.http.get('/books')).body).toMatchObject({ status: 503, code: 'unavailable' });
      expect((await a.http.post('/books/lend')).body).toMatchObject(UNKNOWN);
    });
  });
}
