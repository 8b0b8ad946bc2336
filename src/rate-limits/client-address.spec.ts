import * as fc from 'fast-check';
import { Settings } from '../config/index.js';
import { clientAddress } from './caller-limit.js';

const { trustProxy } = new Settings({ TRUST_PROXY: 'Loopback, 10.0.0.0/8' });
const behind = (remoteAddress, forwardedFor) =>
  clientAddress(
    { socket: { remoteAddress }, headers: { 'x-forwarded-for': forwardedFor } },
    trustProxy,
  );

it.each([
  ['192.0.2.1', undefined, '192.0.2.1'],
  ['::ffff:192.0.2.1', undefined, '192.0.2.1'],
  ['2001:db8:1:2:3:4:5:6', undefined, '2001:db8:1:2::/64'],
  ['::ffff:10.0.0.1', '192.0.2.1', '192.0.2.1'],
  ['::1', '203.0.113.9, 192.0.2.1, 10.1.1.1', '192.0.2.1'],
  ['10.0.0.1', '192.0.2.1:51234, 10.1.1.1:443', '192.0.2.1'],
  ['10.0.0.1', '[2001:DB8::1]:51234', '2001:db8::/64'],
  ['10.0.0.1', 'nobody', 'unknown'],
])('takes the peer %s with X-Forwarded-For %s for %s', (peer, forwardedFor, client) => {
  expect(behind(peer, forwardedFor)).toBe(client);
});

it('lets no client choose its address, whatever it sends', () => {
  const property = fc.property(fc.oneof(fc.string(), fc.ipV4(), fc.ipV6()), (claim) => {
    expect(behind('192.0.2.1', claim)).toBe('192.0.2.1');
    expect(behind('10.0.0.1', `${claim}, 192.0.2.1`)).toBe('192.0.2.1');
  });
  fc.assert(property, { seed: 5 });
});
