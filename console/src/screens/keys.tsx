import { useState } from 'preact/hooks';
import { formatTime } from '../format.js';
import { Dialog, Field, FormDialog, type Entered } from '../parts/forms.js';
import { Empty, Name, Pager, Screen, Shown, Table } from '../parts/layout.js';
import { useSession, type Schemas } from '../session.js';
import { usePages } from '../use-load.js';

const PAGE_SIZE = 25;

type Key = Schemas['StoredKey'];

export function Keys() {
  if (useSession().me.keys_in_use) return <KeyList />;
  return (
    <Screen title="Keys">
      <div class="card">
        <Empty title="This service uses no keys">
          <p>
            It serves only its own machine. To share it, start it with a first key, and make the
            others here.
          </p>
          <pre>API_KEYS=admin:$(openssl rand -hex 24)</pre>
        </Empty>
      </div>
    </Screen>
  );
}

function KeyList() {
  const { api } = useSession();
  const [isMaking, setMaking] = useState(false);
  const [revoking, setRevoking] = useState<Key>();
  // The service gives all keys at once, oldest first.
  const pages = usePages(
    async (cursor = '0', options) => {
      const [all, end] = [(await api.keys.list(options)).reverse(), Number(cursor) + PAGE_SIZE];
      return {
        items: all.slice(Number(cursor), end),
        next_cursor: end < all.length ? String(end) : null,
      };
    },
    [],
    10_000,
  );

  function close() {
    setMaking(false);
    setRevoking(undefined);
    pages.reload();
  }

  return (
    <Screen
      title="Keys"
      about="A key for each team, limited to its own prefixes. Those of API_KEYS are not listed."
      actions={
        <button class="primary" onClick={() => setMaking(true)}>
          New key
        </button>
      }
    >
      <div class="card">
        <Shown loaded={pages}>
          {({ items }) =>
            items.length === 0 ? (
              <Empty title="No keys yet">Make one for each team or program.</Empty>
            ) : (
              <Table
                items={items}
                keyOf={({ id }) => id}
                columns={[
                  { title: 'Name', kind: 'wide', cell: ({ name }) => <bdi>{name}</bdi> },
                  { title: 'Scope', cell: ({ scope }) => scope },
                  {
                    title: 'Prefixes',
                    kind: 'wide',
                    cell: ({ prefixes }) =>
                      prefixes?.map((each) => (
                        <span class="tag">
                          <Name text={each} />
                        </span>
                      )) ?? <span class="muted">Every prefix</span>,
                  },
                  { title: 'Created', cell: ({ created_at }) => formatTime(created_at) },
                  {
                    title: 'Actions',
                    kind: 'buttons',
                    cell: (key) => (
                      <button class="plain bad" onClick={() => setRevoking(key)}>
                        Revoke
                      </button>
                    ),
                  },
                ]}
              />
            )
          }
        </Shown>
        <Pager pages={pages} />
      </div>
      {isMaking && <NewKey onClose={close} />}
      {revoking && (
        <FormDialog
          title="Revoke the key"
          action="Revoke"
          isDangerous
          onSubmit={() => api.keys.revoke(revoking.id).then(close)}
          onCancel={close}
        >
          <p>
            The key <Name text={revoking.name} /> of {formatTime(revoking.created_at)} stops working
            at once, everywhere. This cannot be undone.
          </p>
        </FormDialog>
      )}
    </Screen>
  );
}

function NewKey({ onClose }: { onClose: () => void }) {
  const { api } = useSession();
  const [secret, setSecret] = useState<string>();

  async function make(entered: Entered) {
    const prefixes = entered('prefixes')
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean);
    const made = await api.keys.create({
      name: entered('name').trim(),
      scope: entered('scope') as Key['scope'],
      prefixes: prefixes.length > 0 ? prefixes : undefined,
    });
    setSecret(made.secret);
  }

  if (secret) {
    return (
      <Dialog title="Copy the secret now" onClose={onClose}>
        <p>Only its hash is stored, so it cannot be shown again.</p>
        <input
          class="name"
          aria-label="Secret"
          readOnly
          value={secret}
          onFocus={(event) => event.currentTarget.select()}
        />
        <div class="actions">
          <button class="primary" onClick={onClose}>
            Done
          </button>
        </div>
      </Dialog>
    );
  }
  return (
    <FormDialog title="New key" action="Create" onSubmit={make} onCancel={onClose}>
      <Field
        label="Name"
        name="name"
        required
        placeholder="billing"
        hint="The history shows it beside each change."
      />
      <div class="field">
        <label for="scope">Scope</label>
        <select id="scope" name="scope">
          <option value="read">Read</option>
          <option value="write">Read and write</option>
          <option value="admin">Admin</option>
        </select>
      </div>
      <div class="field">
        <label for="prefixes">Prefixes</label>
        <textarea
          id="prefixes"
          name="prefixes"
          rows={3}
          placeholder="billing:"
          spellcheck={false}
          autocapitalize="off"
        />
        <small>One on each line. With none, the key reaches everything.</small>
      </div>
    </FormDialog>
  );
}
