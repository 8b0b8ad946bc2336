const SLOTS = 16_384;

/** For each slot, a number whose digits hash to it. Filled as far as it is needed. */
const tags = new Map<number, number>();
let tried = 0;

/** The part of a key, in braces, that decides its Redis Cluster slot. */
export const hashTagOf = (key: string) => /^[^{]*\{([^}]+)\}/.exec(key)?.[1];

/** A hash tag that puts other keys in this key's slot. The key itself may hold a brace. */
export function tagBeside(key: string): string {
  const slot = slotOf(hashTagOf(key) ?? key);
  for (; !tags.has(slot); tried++) {
    const found = slotOf(String(tried));
    if (!tags.has(found)) tags.set(found, tried);
  }
  return `{${String(tags.get(slot))}}`;
}

/** CRC-16/XMODEM. ioredis's own function differs from Redis for a key such as `{}{a}`. */
function slotOf(text: string): number {
  let crc = 0;
  for (const byte of Buffer.from(text)) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  return crc % SLOTS;
}
