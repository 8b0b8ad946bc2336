import { CALL_BYTES, Frames } from './frames.js';

const PREFACE = Buffer.from('PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n');
const [DATA, HEADERS, RST_STREAM, PING] = [0, 1, 3, 6];

function frame(type: number, stream: number, length: number, flags = 0): Buffer {
  const bytes = Buffer.alloc(9 + length, 1);
  bytes.writeUIntBE(length, 0, 3);
  bytes.set([type, flags], 3);
  bytes.writeUInt32BE(stream, 5);
  return bytes;
}

it.each([1, 5, 9, 100, 100_000])('counts unfinished requests, in chunks of %i bytes', (size) => {
  const wire = Buffer.concat([
    PREFACE,
    ...[1, 3, 5].flatMap((stream) => [frame(HEADERS, stream, 10), frame(DATA, stream, 500)]),
    frame(PING, 0, 8),
    frame(DATA, 1, 0, 1),
    frame(RST_STREAM, 3, 4),
    frame(DATA, 3, 70),
    frame(DATA, 5, 7),
  ]);
  const frames = new Frames();
  let at = 0;
  while (at < wire.length) at += frames.take(wire.subarray(at, at + size));
  expect(frames.unfinishedBytes).toBe(CALL_BYTES + 517);
  expect(at).toBe(wire.length);
});

it('takes only a few of many calls at a time', () => {
  const calls = Array.from({ length: 70 }, (_, index) => frame(HEADERS, 2 * index + 1, 1));
  const frames = new Frames();
  expect(frames.take(Buffer.concat([PREFACE, ...calls]))).toBe(24 + 320);
  expect(frames.take(Buffer.concat(calls.slice(32)))).toBe(320);
});
