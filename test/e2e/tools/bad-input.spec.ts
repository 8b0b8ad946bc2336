import { startInstance, type HttpClient } from '../../support/index.js';
import { MINUTE, problem, tallyPath } from './routes.js';

describe('bad input', () => {
  let http: HttpClient;
  beforeAll(async () => ({ http } = await startInstance()));

  it.each([
    ['ttl_ms', '/v1/locks/a', {}],
    ['wait_ms', '/v1/locks/a', { ttl_ms: 1, wait_ms: 30_001 }],
    ['ttl', '/v1/locks/a?ttl=1', { ttl_ms: 1 }],
    ['name', '/v1/locks/a%00', { ttl_ms: 1 }],
    ['token', '/v1/locks/a/release', { token: 7 }],
    ['cost', '/v1/limits/a/consume', { limit: 1, window_ms: 1, cost: 2 }],
    ['window_ms', '/v1/limits/a/consume', { limit: 1, window_ms: 0 }],
    ['name', `/v1/limits/${'a'.repeat(256)}/consume`, { limit: 1, window_ms: 1 }],
    ['amounts', '/v1/tallies/a/add', { amounts: [], ttl_ms: 1 }],
    ['amounts[1]', '/v1/tallies/a/add', { amounts: [1, 'x'], ttl_ms: 1 }],
    ['int64', '/v1/tallies/a/add?int64=hex', { amounts: [1], ttl_ms: MINUTE }],
    ['operations[0].op', '/v1/tallies', { operations: [{ op: 'flush' }] }],
  ])('is refused by name: %s', async (field, path, body) => {
    expect(await http.post(path, body)).toMatchObject(problem(400, 'invalid_request', { field }));
    expect((await http.get(tallyPath('a'))).status).toBe(404);
  });

  it('includes an Idempotency-Key that a tally could not honour', async () => {
    const headers = { 'idempotency-key': 'k' };
    const reply = await http.post('/v1/tallies/a/add', { amounts: [1], ttl_ms: 1 }, headers);
    expect(reply).toMatchObject(problem(400, 'invalid_request', { field: 'Idempotency-Key' }));
  });
});
