import { eventually } from '../../support/index.js';
import { api, at, create, MAX, other, range } from './site.js';

export function watch() {
  let response;
  afterEach(() => response.destroy());

  /** Gives a function that lists the data of the events so far. */
  async function listen(client, query: string) {
    response = await client.open('GET', `/watch?${query}`);
    expect(response.headers['content-type']).toBe('text/event-stream; charset=utf-8');
    let text = '';
    response.setEncoding('utf8').on('data', (chunk) => (text += chunk));
    return () => [...text.matchAll(/^data: ?(.*)\n/gm)].map(([, data]) => JSON.parse(data));
  }

  it('sends each counter now, then those that change', async () => {
    const [a, b] = [await create('a', 1), await create('b', 2)];
    const events = await listen(api, 'key=a&key=b');
    await eventually(() => expect(events()).toEqual([a, b]));
    await create('unwatched');
    await api.post('/key/b/increment');
    await eventually(() => expect(events()).toEqual([a, b, { ...b, info_num: 3 }]));
  });

  it('follows writes on another instance to the last, and never goes back', async () => {
    await create('a');
    const events = await listen(other, 'key=a');
    await Promise.all(range(100).map(() => api.post('/key/a/increment')));
    await eventually(() => expect(events().at(-1).info_num).toBe(100));
    const values = events().map(({ info_num }) => info_num);
    expect(values).toEqual(values.toSorted((a, b) => a - b));
  });

  it('follows a counter from before its creation to after its deletion', async () => {
    const events = await listen(other, 'key=a&int64=string');
    const latestIs = (data) => eventually(() => expect(events().at(-1)).toEqual(data));
    await latestIs({ info_key: 'a' });
    const counter = await create('a', String(MAX));
    await latestIs({ ...counter, info_num: String(MAX) });
    await api.delete(at('a'));
    await latestIs({ info_key: 'a' });
  });
}
