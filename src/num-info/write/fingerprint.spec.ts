import { commands } from './commands.js';
import { fingerprintOf } from './fingerprint.js';
import { IncrementDto } from './write.dto.js';

// test/golden replays a stored record of every kind of write.
describe('the fingerprint of a write', () => {
  const step = commands.increment('a', { by: 2, max: 9 });

  it('is the one that the first release stored', () => {
    expect(fingerprintOf(step)).toBe('hwb56IevBCRen2jPEtlW');
  });

  it('counts a field of a later release only where it is not at its default', () => {
    class LaterDto extends IncrementDto {
      reason = 'none';
    }
    const later = (fields) => ({
      ...step,
      input: Object.assign(new LaterDto(), step.input, fields),
    });
    expect(fingerprintOf(later({}))).toBe(fingerprintOf(step));
    expect(fingerprintOf(later({ reason: 'refund' }))).not.toBe(fingerprintOf(step));
  });
});
