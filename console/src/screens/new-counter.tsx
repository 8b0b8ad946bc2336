import { useState } from 'preact/hooks';
import { parseWhole } from '../format.js';
import { Field, FormDialog, type Entered } from '../parts/forms.js';
import { Empty } from '../parts/layout.js';
import { linkTo } from '../route.js';
import { ROOT, useSession } from '../session.js';

export function NewCounter({ prefix, label = 'New counter' }: { prefix: string; label?: string }) {
  const { api, me } = useSession();
  const [isOpen, setOpen] = useState(false);
  if (me.scope === 'read') return null;

  async function create(entered: Entered) {
    const { info_key } = await api.create({
      info_key: entered('key').trim(),
      name: entered('name').trim(),
      info_num: parseWhole('The value', entered('value')),
    });
    location.hash = linkTo('counter', { key: info_key });
  }

  return (
    <>
      <button class="primary" onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && (
        <FormDialog
          title="New counter"
          action="Create"
          onSubmit={create}
          onCancel={() => setOpen(false)}
        >
          <Field
            label="Key"
            name="key"
            required
            defaultValue={prefix}
            placeholder="post:7:likes"
            hint="Colons make prefixes, which share a leaderboard and rules."
          />
          <Field label="Name" name="name" placeholder="Optional" />
          <Field label="Value" name="value" required defaultValue="0" />
        </FormDialog>
      )}
    </>
  );
}

export function FirstCounter() {
  const { me } = useSession();
  const url = new URL('v1/num-infos/key/visits/increment', ROOT).href;
  const header = me.keys_in_use ? ' -H "Authorization: Bearer $KEY"' : '';
  return (
    <Empty title="No counters yet">
      <p>A counter is a key with a 64-bit number. Any program can start one:</p>
      <pre>{`curl ${url}${header} -d '{"create": true}'`}</pre>
      <NewCounter prefix="" label="Create the first counter" />
    </Empty>
  );
}
