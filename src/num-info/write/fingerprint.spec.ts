import { commands } from './commands.js';
import { fingerprintOf } from './fingerprint.js';
import { BATCH_OPERATIONS, IncrementDto } from './write.dto.js';

// test/golden replays a stored record of every kind of write.
describe('the fingerprint of a write', () => {
  const step = commands.increment('a', { by: 2, max: 9 });

  it('is the one that the first release stored', () => {
    expect(fingerprintOf(step)).toBe('hwb56IevBCRen2jPEtlW');
  });

  it('tells batches apart by every field of an operation', () => {
    const other = { info_key: 'b', only_if: 'less', returns_to: 'b', name: 'b', reason: 'b' };
    const given = { increment: {}, set: { info_num: 1 }, delete: {} };
    const prints = Object.entries(BATCH_OPERATIONS).flatMap(([op, Dto]) => {
      const fields = Reflect.getMetadata('swagger/apiModelPropertiesArray', Dto.prototype);
      const isFlag = (name) => ['create', 'persist', 'if_absent'].includes(name);
      const variants = fields.map((each) => each.slice(1)).filter((name) => name !== 'op');
      return [{}, ...variants.map((name) => ({ [name]: other[name] ?? (isFlag(name) || 7) }))].map(
        (changed) => {
          const batch = commands.batch({
            operations: [{ op, info_key: 'a', ...given[op], ...changed }],
          });
          expect(batch.steps[0]).toHaveProperty('op', op);
          return fingerprintOf(batch);
        },
      );
    });
    expect(new Set(prints).size).toBe(prints.length);
    expect(prints.length).toBeGreaterThan(25);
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
