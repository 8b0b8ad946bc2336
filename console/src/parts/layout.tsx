import type { ComponentChildren } from 'preact';
import { useEffect, useId, useRef } from 'preact/hooks';
import { linkTo } from '../route.js';
import type { Loaded, Paged } from '../use-load.js';

interface Titled {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Screen({ title, about, actions, children }: Titled) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · NumInfo`;
    // The link that led here may be gone, and the keyboard's place with it.
    if (document.activeElement === document.body) heading.current?.focus({ preventScroll: true });
  }, [title]);
  return (
    <>
      <div class="heading">
        <div>
          <h1 ref={heading} tabIndex={-1}>
            <bdi>{title}</bdi>
          </h1>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </div>
      {children}
    </>
  );
}

export function Card({ title, about, actions, children }: Titled) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {about && <span class="muted">{about}</span>}
        {actions}
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: Titled) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Failure({ error }: { error?: Error }) {
  return error ? (
    <p class="failure" role="alert">
      {error.message}
    </p>
  ) : null;
}

/** Shows that a value is loading, why it failed, and the value itself once there is one. */
export function Shown<Value>(props: {
  loaded: Omit<Loaded<Value>, 'reload'>;
  children: (value: Value) => ComponentChildren;
}) {
  const { value, error } = props.loaded;
  return (
    <>
      <Failure error={error} />
      {value !== undefined && props.children(value)}
      {value === undefined && !error && (
        <p class="loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}

export interface Column<Item> {
  title: string;
  /** `number` aligns right, `text` wraps, `wide` also takes the spare room, and phones omit `minor`. */
  kind?: string;
  cell: (item: Item) => ComponentChildren;
}

export function Table<Item>(props: {
  items: readonly Item[];
  columns: (Column<Item> | false)[];
  keyOf?: (item: Item) => string;
}) {
  const columns = props.columns.filter((column) => column !== false);
  return (
    <table>
      <thead>
        <tr>
          {columns.map(({ title, kind }) => (
            <th class={kind} scope="col">
              <span>{title}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {props.items.map((item) => (
          <tr key={props.keyOf?.(item)}>
            {columns.map(({ title, kind, cell }) => (
              <td class={kind} data-title={title}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Its buttons are never `disabled`, which would take the keyboard's focus from them. */
export function Pager({
  pages: { number, previous, next, value, error },
}: {
  pages: Paged<unknown>;
}) {
  if (!previous && !next && (value ?? error)) return null;
  return (
    <nav class="pager" aria-label="Pages">
      <span class="muted">Page {number}</span>
      <button aria-disabled={!previous} onClick={previous}>
        Previous
      </button>
      <button aria-disabled={!next} onClick={next}>
        Next
      </button>
    </nav>
  );
}

export function Choice<Value extends string>(props: {
  label: string;
  options: Record<Value, string>;
  value: Value;
  onChange: (value: Value) => void;
}) {
  return (
    <div class="choice" role="group" aria-label={props.label}>
      {(Object.keys(props.options) as Value[]).map((each) => (
        <button
          type="button"
          aria-pressed={each === props.value}
          onClick={() => props.onChange(each)}
        >
          {props.options[each]}
        </button>
      ))}
    </div>
  );
}

/** A key or a prefix, with its spaces kept and its direction apart from the text around it. */
export const Name = ({ text }: { text: string }) => <bdi class="name">{text}</bdi>;

export const CounterLink = ({ infoKey }: { infoKey: string }) => (
  <a href={linkTo('counter', { key: infoKey })}>
    <Name text={infoKey} />
  </a>
);

export const Bar = ({ share }: { share: number }) => (
  <div class="bar" aria-hidden="true">
    <div style={{ width: `${100 * share}%` }} />
  </div>
);
