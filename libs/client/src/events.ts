export type ServerEvent = { event: string; data: string } | { retryMs: number };

/** Reads server-sent events, however the bytes are split. One that is cut short is dropped. */
export async function* eventsOf(
  chunks: AsyncIterable<Uint8Array>,
): AsyncGenerator<ServerEvent, void> {
  const decoder = new TextDecoder();
  let rest = '';
  let event = '';
  let data: string[] = [];
  for await (const chunk of chunks) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split(/\r?\n/);
    rest = lines.pop() ?? '';
    for (const line of lines) {
      const [, field, value = ''] = /^([^:]*):? ?(.*)$/s.exec(line) ?? [];
      if (field === 'data') data.push(value);
      else if (field === 'event') event = value;
      else if (field === 'retry' && /^\d+$/.test(value)) yield { retryMs: Number(value) };
      else if (line === '') {
        if (data.length > 0) yield { event, data: data.join('\n') };
        [event, data] = ['', []];
      }
    }
  }
}
