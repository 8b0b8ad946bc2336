import type { ComponentChildren, InputHTMLAttributes } from 'preact';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { NumInfoError } from '../session.js';
import { Failure } from './layout.js';

/** Gives what was entered under a field's name. */
export type Entered = (name: string) => string;

interface FormProps {
  action: string;
  isDangerous?: boolean;
  onSubmit: (entered: Entered) => Promise<void>;
  onCancel?: () => void;
  children?: ComponentChildren;
}

/** Submits once at a time, and keeps what was typed when that fails. */
export function Form({ action, isDangerous, onSubmit, onCancel, children }: FormProps) {
  const [error, setError] = useState<Error>();
  const [isBusy, setBusy] = useState(false);

  async function submit(form: HTMLFormElement) {
    const data = new FormData(form);
    setBusy(true);
    setError(undefined);
    try {
      await onSubmit((name) => (data.get(name) as string | null) ?? '');
    } catch (failure) {
      const isInDoubt = failure instanceof NumInfoError && failure.mayHaveApplied;
      setError(
        isInDoubt
          ? new Error(`This may or may not have been applied. ${failure.message}`)
          : (failure as Error),
      );
    }
    setBusy(false);
  }

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!isBusy) void submit(event.currentTarget);
      }}
    >
      {children}
      <Failure error={error} />
      <div class="actions">
        {onCancel && (
          <button type="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <button class={isDangerous ? 'danger' : 'primary'} aria-disabled={isBusy}>
          {action}
        </button>
      </div>
    </form>
  );
}

type FieldProps = { label: string; hint?: string; children?: ComponentChildren } & Pick<
  InputHTMLAttributes,
  'name' | 'required' | 'defaultValue' | 'placeholder' | 'readOnly' | 'autofocus'
>;

/** A line of text, which no keyboard or browser may correct. */
export function Field({ label, hint, children, ...input }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <div class="row">
        <input id={id} aria-describedby={hint && `${id}-hint`} {...VERBATIM} {...input} />
        {children}
      </div>
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

const VERBATIM = { autocomplete: 'off', autocapitalize: 'off', spellcheck: false } as const;

export function Dialog(props: { title: string; onClose: () => void; children: ComponentChildren }) {
  const id = useId();
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current as HTMLDialogElement;
    dialog.showModal();
    dialog.onclose = props.onClose;
    return () => {
      dialog.onclose = null;
      // This gives the focus back to the button that opened it.
      dialog.close();
    };
  }, []);
  return (
    <dialog ref={element} aria-labelledby={id}>
      <h2 id={id}>{props.title}</h2>
      {props.children}
    </dialog>
  );
}

export function FormDialog(props: FormProps & { title: string; onCancel: () => void }) {
  return (
    <Dialog title={props.title} onClose={props.onCancel}>
      <Form {...props} />
    </Dialog>
  );
}

const TYPING_PAUSE_MS = 250;

export function PrefixSearch(props: { prefix: string; onChange: (prefix: string) => void }) {
  const input = useRef<HTMLInputElement>(null);
  const timer = useRef<number | undefined>(undefined);
  const sent = useRef<string | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;
  useEffect(() => () => clearTimeout(timer.current), []);
  useLayoutEffect(() => {
    // The echo of a search must not undo what has been typed since.
    if (input.current && props.prefix !== sent.current) input.current.value = props.prefix;
    sent.current = undefined;
  }, [props.prefix]);

  function search(text: string) {
    clearTimeout(timer.current);
    timer.current = setTimeout(
      () => latest.current.onChange((sent.current = text)),
      TYPING_PAUSE_MS,
    );
  }
  return (
    <input
      ref={input}
      type="search"
      aria-label="Prefix"
      placeholder="Search by prefix"
      onInput={(event) => search(event.currentTarget.value)}
      {...VERBATIM}
    />
  );
}
