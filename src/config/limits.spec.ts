import { Settings } from './settings.js';

it.each([
  ['1000/60s', 1000, 60_000],
  ['5 / Minute', 5, 60_000],
  ['1/250ms', 1, 250],
  ['9/2 hours', 9, 7_200_000],
  ['7/d', 7, 86_400_000],
])('reads RATE_LIMIT=%s', (RATE_LIMIT, limit, window_ms) => {
  expect(new Settings({ RATE_LIMIT }).rateLimit).toEqual({ limit, window_ms });
});

it.each(['1000', '1000/60', '0/s', '5/0s', '-1/s', '1.5/s', '5/400d', '5/month'])(
  'refuses RATE_LIMIT=%s',
  (RATE_LIMIT) => {
    expect(() => new Settings({ RATE_LIMIT })).toThrow('RATE_LIMIT must be calls/window');
  },
);

it.each(['true', '1', '*', 'proxy.internal', '10.0.0.0/33', '0.0.0.0/0'])(
  'refuses TRUST_PROXY=%s',
  (TRUST_PROXY) => {
    expect(() => new Settings({ TRUST_PROXY })).toThrow('TRUST_PROXY must list');
  },
);
