import { useState } from 'preact/hooks';
import { formatNumber, parseWhole } from '../format.js';
import { Field, FormDialog, type Entered } from '../parts/forms.js';
import { Choice } from '../parts/layout.js';
import { hasCode, NumInfoError, useSession } from '../session.js';

const KINDS = { set: 'Set the value', add: 'Add or subtract' };

interface Props {
  infoKey: string;
  /** The value that the person decided on. It does not follow the live one. */
  seen: bigint;
  onMoved: (value: bigint) => void;
  onClose: () => void;
}

export function Correction({ infoKey, seen, onMoved, onClose }: Props) {
  const { api } = useSession();
  const [kind, setKind] = useState<keyof typeof KINDS>('set');
  /** A write that got no answer. It is settled before any other is sent. */
  const [inDoubt, setInDoubt] = useState<NumInfoError['request']>();

  function write(entered: Entered) {
    if (inDoubt) return api.resend(inDoubt);
    const reason = entered('reason').trim();
    if (!reason) throw new Error('Give a reason.');
    if (kind === 'add')
      return api.increment(infoKey, { by: parseWhole('The amount', entered('add')), reason });
    return api.set(infoKey, {
      info_num: parseWhole('The value', entered('set')),
      if_num: seen,
      reason,
    });
  }

  async function correct(entered: Entered) {
    try {
      await write(entered);
      onClose();
    } catch (error) {
      setInDoubt(error instanceof NumInfoError ? error.request : undefined);
      if (!hasCode(error, 'condition_failed')) throw error;
      if (error.current == null)
        throw new Error('Nothing was changed: the counter is gone.', { cause: error });
      onMoved(error.current);
      throw new Error(
        `Nothing was changed: the value has moved from ${formatNumber(seen)} to ${formatNumber(error.current)}. Check it, and apply again.`,
        { cause: error },
      );
    }
  }

  return (
    <FormDialog
      title="Correct the value"
      action={inDoubt ? 'Send it again' : 'Apply'}
      onSubmit={correct}
      onCancel={onClose}
    >
      <fieldset disabled={inDoubt !== undefined}>
        <Choice label="Kind" options={KINDS} value={kind} onChange={setKind} />
        {kind === 'set' ? (
          <Field
            key="set"
            label="New value"
            name="set"
            required
            autofocus
            hint={`Applied only if the value is still ${formatNumber(seen)}.`}
          />
        ) : (
          <Field
            key="add"
            label="Amount"
            name="add"
            required
            placeholder="-5"
            hint="Added to whatever the value is by then, so no other write is lost."
          />
        )}
        <Field
          label="Reason"
          name="reason"
          required
          hint="Kept with the change, where history is on."
        />
      </fieldset>
      {inDoubt && <p class="muted">Sending it again is safe: it is applied once at most.</p>}
    </FormDialog>
  );
}
