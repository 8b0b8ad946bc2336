import { useEffect, useMemo, useState } from 'preact/hooks';
import { formatRate } from '../format.js';
import { FormDialog, type Entered } from '../parts/forms.js';
import { Name } from '../parts/layout.js';
import { useSession } from '../session.js';

/** The browser reads the file after the click has returned. */
const KEEP_FILE_MS = 60_000;

export function ExportDialog({ prefix, onClose }: { prefix: string; onClose: () => void }) {
  const { api } = useSession();
  const [bytes, setBytes] = useState<number>();
  const stop = useMemo(() => new AbortController(), []);
  useEffect(() => () => stop.abort(), []);

  /** Nothing is saved until all has arrived, so a broken export leaves no file. */
  async function download(entered: Entered) {
    const format = entered('format') as 'csv' | 'jsonl';
    const chunks = [];
    let size = 0;
    for await (const chunk of api.export({ prefix, format }, { signal: stop.signal })) {
      chunks.push(chunk);
      setBytes((size += chunk.length));
    }
    const href = URL.createObjectURL(new Blob(chunks));
    const name = ['counters', ...(prefix.match(/[\p{L}\p{N}]+/gu) ?? [])].join('-');
    Object.assign(document.createElement('a'), { href, download: `${name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
    onClose();
  }

  return (
    <FormDialog title="Export" action="Download" onSubmit={download} onCancel={onClose}>
      <p>
        One snapshot of{' '}
        {prefix ? (
          <>
            the counters under <Name text={prefix} />
          </>
        ) : (
          'all counters'
        )}
        .
      </p>
      <div class="field">
        <label for="format">Format</label>
        <select id="format" name="format">
          <option value="csv">CSV</option>
          <option value="jsonl">JSON Lines</option>
        </select>
        {bytes !== undefined && <small>{formatRate(bytes / 1e6)} MB received</small>}
      </div>
    </FormDialog>
  );
}
