import { useState } from 'preact/hooks';
import {
  durationOf,
  formatDuration,
  formatNumber,
  parseWhole,
  UNIT_MS,
  type Unit,
} from '../format.js';
import { Field, FormDialog, PrefixSearch, type Entered } from '../parts/forms.js';
import { Empty, Failure, Name, Pager, Screen, Shown, Table } from '../parts/layout.js';
import { linkTo } from '../route.js';
import { useSession, type Rule } from '../session.js';
import { useLoad, usePages } from '../use-load.js';

const SUGGESTED_HISTORY_DAYS = 90;

export function Rules({ query }: { query: URLSearchParams }) {
  const { api } = useSession();
  const [prefix, setPrefix] = useState('');
  const [editing, setEditing] = useState<Partial<Rule>>();
  const [deleting, setDeleting] = useState<string>();
  const pages = usePages(
    (cursor, options) => api.rules.list({ prefix, cursor, limit: 25 }, options).page(),
    [prefix],
    3000,
  );

  // A counter with no history links here. Its prefix may have a rule, whose other fields must stay.
  const wanted = query.get('history');
  const suggested = useLoad(
    async (options) =>
      wanted
        ? {
            prefix: wanted,
            history_days: SUGGESTED_HISTORY_DAYS,
            ...(await api.rules.get(wanted, options)),
          }
        : undefined,
    [wanted],
  );
  const draft = editing ?? suggested.value;

  function close() {
    setEditing(undefined);
    setDeleting(undefined);
    if (wanted) location.replace(linkTo('rules'));
    pages.reload();
  }

  return (
    <Screen
      title="Rules"
      about="Bounds, expiry and history for the counters under a prefix. The longest prefix that sets a field decides it."
      actions={
        <button class="primary" onClick={() => setEditing({})}>
          New rule
        </button>
      }
    >
      <Failure error={suggested.error} />
      <div class="card">
        <header class="toolbar">
          <PrefixSearch prefix={prefix} onChange={setPrefix} />
        </header>
        <Shown loaded={pages}>
          {({ items }) =>
            items.length === 0 ? (
              <Empty title={prefix ? 'No rules here' : 'No rules yet'}>
                A rule can keep stock from going below 0, or record who changed a balance.
              </Empty>
            ) : (
              <Table
                items={items}
                keyOf={(rule) => rule.prefix}
                columns={[
                  {
                    title: 'Prefix',
                    kind: 'wide',
                    cell: (rule) => (
                      <a href={linkTo('counters', { prefix: rule.prefix })}>
                        <Name text={rule.prefix} />
                      </a>
                    ),
                  },
                  {
                    title: 'Minimum',
                    kind: 'number',
                    cell: ({ min }) => min !== undefined && formatNumber(min),
                  },
                  {
                    title: 'Maximum',
                    kind: 'number',
                    cell: ({ max }) => max !== undefined && formatNumber(max),
                  },
                  {
                    title: 'Expiry',
                    kind: 'number',
                    cell: ({ ttl_ms }) => ttl_ms && formatDuration(ttl_ms),
                  },
                  {
                    title: 'History',
                    kind: 'number',
                    cell: ({ history_days: days }) => days && formatDuration(days * UNIT_MS.days),
                  },
                  {
                    title: 'Actions',
                    kind: 'buttons',
                    cell: (rule) => (
                      <>
                        <button class="plain" onClick={() => setEditing(rule)}>
                          Edit
                        </button>
                        <button class="plain bad" onClick={() => setDeleting(rule.prefix)}>
                          Delete
                        </button>
                      </>
                    ),
                  },
                ]}
              />
            )
          }
        </Shown>
        <Pager pages={pages} />
      </div>
      {draft && <RuleDialog rule={draft} onClose={close} />}
      {deleting !== undefined && (
        <FormDialog
          title="Delete the rule"
          action="Delete"
          isDangerous
          onSubmit={() => api.rules.delete(deleting).then(close)}
          onCancel={close}
        >
          <p>
            The rule for <Name text={deleting} /> stops applying at once. Counters keep their
            expiry, and recorded changes stay for their time.
          </p>
        </FormDialog>
      )}
    </Screen>
  );
}

function RuleDialog({ rule, onClose }: { rule: Partial<Rule>; onClose: () => void }) {
  const { api } = useSession();
  const isNew = rule.prefix === undefined;
  const expiry = rule.ttl_ms === undefined ? undefined : durationOf(rule.ttl_ms);

  async function save(entered: Entered) {
    const given = (name: string, label: string) =>
      entered(name).trim() ? parseWhole(label, entered(name)) : undefined;
    const scaled = (value?: bigint, by = 1) => (value === undefined ? value : Number(value) * by);
    const prefix = rule.prefix ?? entered('prefix').trim();
    const fields = {
      min: given('min', 'The minimum'),
      max: given('max', 'The maximum'),
      ttl_ms: scaled(given('ttl', 'The expiry'), UNIT_MS[entered('unit') as Unit]),
      history_days: scaled(given('days', 'Days of history')),
    };
    if (isNew && (await api.rules.get(prefix)))
      throw new Error('This prefix has a rule already. Edit that one.');
    await api.rules.set(prefix, fields);
    onClose();
  }

  return (
    <FormDialog
      title={isNew ? 'New rule' : 'Edit the rule'}
      action="Save"
      onSubmit={save}
      onCancel={onClose}
    >
      <Field
        label="Prefix"
        name="prefix"
        required
        readOnly={!isNew}
        defaultValue={rule.prefix}
        placeholder="stock:"
      />
      <div class="pair">
        <Field label="Minimum" name="min" defaultValue={rule.min?.toString()} placeholder="None" />
        <Field label="Maximum" name="max" defaultValue={rule.max?.toString()} placeholder="None" />
      </div>
      <Field
        label="Expire after"
        name="ttl"
        defaultValue={expiry?.amount.toString()}
        placeholder="Never"
        hint="For counters that are created from now on."
      >
        <select name="unit" aria-label="Unit">
          {Object.keys(UNIT_MS).map((unit) => (
            <option selected={unit === expiry?.unit}>{unit}</option>
          ))}
        </select>
      </Field>
      <Field
        label="Days of history"
        name="days"
        defaultValue={rule.history_days?.toString()}
        placeholder="None"
      />
    </FormDialog>
  );
}
