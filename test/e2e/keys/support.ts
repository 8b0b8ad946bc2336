import { eventually, type HttpClient } from '../../support/index.js';

export const bearer = (secret: string) => ({ authorization: `Bearer ${secret}` });

export const ADMIN_SECRET = 'admin-0123456789abcdef';
export const ADMIN = bearer(ADMIN_SECRET);
export const API_KEYS = `admin:${ADMIN_SECRET}`;

type Site = { http: HttpClient };

/** Makes a stored key, with the headers that send it in `as`. */
export async function makeKey({ http }: Site, fields: object = {}) {
  const reply = await http.post('/v1/keys', { name: 'team', scope: 'write', ...fields }, ADMIN);
  expect(reply).toMatchObject({ status: 201 });
  return { ...reply.body, as: bearer(reply.body.secret) };
}

export async function revoke({ http }: Site, { id }: { id: string }) {
  expect(await http.delete(`/v1/keys/${id}`, ADMIN)).toMatchObject({ status: 204 });
}

export const untilLeased = ({ http }: Site) =>
  eventually(async () => (await http.get('/v1/status', ADMIN)).body.mode === 'leased');
