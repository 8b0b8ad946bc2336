import * as fc from 'fast-check';
import { eventsOf } from './events.js';

async function* split(bytes, cuts) {
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)), bytes.length].sort((a, b) => a - b);
  for (const [n, end] of ends.entries()) yield bytes.subarray(ends[n - 1] ?? 0, end);
}

it('reads the same events wherever the bytes are split, and none that is cut short', async () => {
  const event = fc.record({
    event: fc.constantFrom('', 'absent'),
    data: fc.string({ unit: 'binary' }).map((text) => JSON.stringify(`${text}\u2028`)),
  });
  const property = fc.asyncProperty(
    fc.array(event),
    fc.array(fc.nat()),
    fc.constantFrom('\n', '\r\n'),
    async (events, cuts, eol) => {
      const texts = events.map(
        ({ event, data }) => `${event && `event: ${event}\n`}data: ${data}\n\n: heartbeat\n\n`,
      );
      const text = `retry: 1500\nretry: soon\n\n${texts.join('')}data: "cut"\n`;
      const bytes = new TextEncoder().encode(text.replaceAll('\n', eol));
      const read = await Array.fromAsync(eventsOf(split(bytes, cuts)));
      expect(read).toEqual([{ retryMs: 1500 }, ...events]);
    },
  );
  await fc.assert(property, { seed: 1 });
});
