import { randomUUID } from 'node:crypto';
import { api, create, MAX, other, problem, range, rows } from './site.js';

const once = (key: string = randomUUID()) => ({ 'idempotency-key': key });

export function idempotency() {
  it.each([
    ['POST', '', { info_key: 'b', info_num: String(MAX) }],
    ['PUT', '/key/b', { info_num: 1 }],
    ['PATCH', '/key/a', { info_key: 'b' }],
    ['DELETE', '/key/a', undefined],
    ['DELETE', '?prefix=a', undefined],
    ['POST', '/key/a/increment', { by: 2 }],
    ['POST', '/transactions', { operations: [{ op: 'increment', info_key: 'a' }] }],
  ])('replays %s "%s" on another instance', async (method, path, body) => {
    await create('a');
    const headers = once();
    const first = await api.request(method, path, body, headers);
    expect(first.status).toBeLessThan(300);
    expect(first.headers['idempotent-replayed']).toBeUndefined();
    await api.put('/key/a', { info_num: 77 });
    const before = await rows();

    const again = await other.request(method, path, body, headers);
    expect(again).toMatchObject({ status: first.status, text: first.text });
    expect(again.headers.etag).toBe(first.headers.etag);
    expect(again.headers['idempotent-replayed']).toBe('true');
    expect(await rows()).toEqual(before);
  });

  it('applies concurrent repeats once', async () => {
    await create('a');
    const headers = once();
    const answers = await Promise.all(
      range(20).map((n) => (n % 2 ? api : other).post('/key/a/increment', {}, headers)),
    );
    expect(answers.map(({ body }) => body.info_num)).toEqual(range(20).fill(1));
    expect(answers.filter((answer) => answer.headers['idempotent-replayed'])).toHaveLength(19);
    expect(await rows()).toMatchObject([{ info_num: '1' }]);
  });

  it('replays a refusal after its cause has gone', async () => {
    await create('a');
    const headers = once();
    const buy = () => api.post('/key/a/increment', { by: -1, min: 0 }, headers);
    const first = await buy();
    await api.put('/key/a', { info_num: 5 });
    const replay = { status: 409, text: first.text, headers: { 'idempotent-replayed': 'true' } };
    expect(await buy()).toMatchObject(replay);
  });

  it('refuses the same key with another request', async () => {
    await create('a');
    const headers = once();
    await api.post('/key/a/increment', { by: 1 }, headers);
    for (const answer of [
      await other.post('/key/a/increment', { by: 2 }, headers),
      await other.post('/key/b/increment', { by: 1 }, headers),
      await other.delete('/key/a', headers),
    ]) {
      expect(answer).toMatchObject(problem(422, 'idempotency_mismatch'));
    }
    expect(await rows()).toMatchObject([{ info_num: '1' }]);
  });

  it('sees the same request through spacing and the order of fields', async () => {
    await create('a');
    const headers = once();
    await api.post('/key/a/increment', '{"by":1,"max":9}', headers);
    const again = await api.post('/key/a/increment', '{ "max": 9, "by": 1 }\n', headers);
    expect(again).toMatchObject({ status: 200, body: { info_num: 1 } });
  });

  it('tells keys apart by case', async () => {
    await create('a');
    await api.post('/key/a/increment', {}, once('order'));
    expect((await api.post('/key/a/increment', {}, once('ORDER'))).body.info_num).toBe(2);
  });
}
