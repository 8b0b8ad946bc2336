import { isDeepStrictEqual } from 'node:util';
import { encodeCursor } from '../../../src/num-info/read/cursor.js';
import { keyPath, type HttpClient } from '../../support/index.js';
import type { Answer, Operation } from './operations.js';
import { COVERS, HARMLESS, NAMED_BY_NAME, NAMING, OWN_ID, OWN_TOKEN } from './routes.js';
import { ADMIN, makeKey } from './support.js';

/** On both sides of "m:" in every order, and as near to it as a name can be. */
const FOREIGN = ['z:x', 'a:x', 'm', 'M:x', 'm;x'];
const UNUSED = 'z:unused';
const UNUSED_ID = 999_999_999;
/** The value, or a part of it, of all that is foreign. */
const MARK = 7_654_321;
const LEAK = /7,?654,?321|Confidential/;

const CONFIDENTIAL = { info_num: MARK, name: 'Confidential' };

const TEN_MINUTES = 600_000;
const LIMIT = { limit: 1000, window_ms: TEN_MINUTES };

/** Data on both sides of a limited key's prefix, and every way to point a request at the other. */
export class Audit {
  /** How many forbidden requests it has sent. */
  sent = 0;
  private as: Record<string, string>;
  private own: { id: number; token: string };
  private foreign: { id: number; token: string; cursors: string[] };

  constructor(private readonly http: HttpClient) {}

  async prepare(): Promise<this> {
    this.as = (await makeKey({ http: this.http }, { prefixes: ['m:', 'q:'] })).as;
    await this.admin('PUT', '/v1/prefixes/m:', { history_days: 1 });
    for (const prefix of ['z:', 'a:', 'm']) {
      await this.admin('PUT', `/v1/prefixes/${prefix}`, { history_days: 1, max: MARK });
    }
    const made = [];
    for (const name of FOREIGN) {
      const { id } = await this.admin('PUT', keyPath(name), CONFIDENTIAL);
      await this.admin('PUT', `/v1/tallies/${name}`, { value: MARK, ttl_ms: TEN_MINUTES });
      made.push({
        id,
        ...(await this.admin('POST', `/v1/locks/${name}`, { ttl_ms: TEN_MINUTES })),
      });
    }
    const pages = ['num-infos?', 'num-infos/history?prefix=&', 'prefixes?'].map((path) =>
      this.admin('GET', `/v1/${path}limit=1`),
    );
    this.foreign = { ...made[0], cursors: (await Promise.all(pages)).map((it) => it.next_cursor) };
    return this;
  }

  /** Every way in which these operations let the key out, or are not covered. */
  async faultsOf(operations: Operation[]): Promise<string[]> {
    const faults: string[] = [];
    await this.admin('POST', '/v1/cache/invalidate');
    let before = await this.outside();
    for (const operation of operations) {
      const found = await this.probe(operation);
      const after = operation.isRead ? before : await this.outside();
      if (!isDeepStrictEqual(after, before)) {
        found.push('changed something outside');
        this.foreign.id = (await this.admin('PUT', keyPath('z:x'), CONFIDENTIAL)).id;
        before = await this.outside();
      }
      faults.push(...found.map((fault) => `${operation.name} ${fault}`));
    }
    if (!isDeepStrictEqual(await this.outside(), before)) faults.push('a read changed something');
    return [...new Set(faults)];
  }

  private async probe(operation: Operation): Promise<string[]> {
    const { name, fields, isRead } = operation;
    const cover = COVERS[name];
    if (!cover) return ['is not covered: add it to test/e2e/keys/routes.ts'];
    if (typeof cover === 'string') {
      const { code, text } = await operation.send({}, this.as);
      const isRight = cover === 'closed' ? code === 'forbidden' : !code && !LEAK.test(text);
      return isRight ? [] : [`is not ${cover}`];
    }

    const isNaming = (field: string) =>
      NAMING.includes(leafOf(field)) || (leafOf(field) === 'name' && NAMED_BY_NAME.test(name));
    const faults = fields
      .filter((field) => !isNaming(field) && ![...HARMLESS, 'name'].includes(leafOf(field)))
      .map((field) => `has the field ${field}, which is not covered`);
    const unproven = new Set(fields.filter((field) => isNaming(field) && field !== 'cursor'));
    for (const [index, sample] of cover.entries()) {
      if (!isRead || index === 0) await this.restoreOwn(NAMED_BY_NAME.test(name));
      const allowed = { ...sample };
      if (allowed.id === OWN_ID) allowed.id = this.own.id;
      if (allowed.token === OWN_TOKEN) allowed.token = this.own.token;
      for (const field of fields.filter(isNaming)) {
        const answers = await this.pointOutside(operation, allowed, field);
        faults.push(...judge(field, answers));
        if (answers.some(([, answer]) => isForReach(answer))) unproven.delete(field);
      }
      const { code, text } = await operation.send(allowed, this.as);
      if (code) faults.push(`refuses what it should allow: ${text}`);
      if (LEAK.test(text)) faults.push('shows foreign data beside its own');
    }
    return [...faults, ...[...unproven].map((field) => `never refuses ${field} for its reach`)];
  }

  /** Asks cold, and for a read again once an admin has filled every cache with the answer. */
  private async pointOutside(operation: Operation, allowed, field: string) {
    const answers: [unknown, Answer][] = [];
    for (const value of this.valuesFor(field, allowed, operation)) {
      const input = withField(allowed, field, value);
      if (input.token) input.token = this.foreign.token;
      answers.push([value, await operation.send(input, this.as)]);
      if (!operation.isRead) continue;
      await operation.send(input, ADMIN);
      answers.push([value, await operation.send(input, this.as)]);
    }
    this.sent += answers.length;
    return answers;
  }

  private valuesFor(field: string, allowed, { name }: Operation): unknown[] {
    if (field === 'id') return [this.foreign.id, UNUSED_ID];
    if (field === 'cursor') {
      const forged = [
        { id: 0, info_key: '!', info_num: 0n },
        { id: UNUSED_ID, info_key: 'zz', info_num: 2n ** 62n },
      ].map((position) => encodeCursor(allowed, position));
      return [...this.foreign.cursors, ...forged, '!'];
    }
    if (field !== 'prefix') return [...FOREIGN, UNUSED];
    const isOptional = allowed.prefix && !name.includes('{prefix}');
    return ['z:', 'm', 'z:x', UNUSED, ...(isOptional ? ['', undefined] : [])];
  }

  private async restoreOwn(withTools: boolean) {
    const operations = [
      { op: 'set', info_key: 'm:x', info_num: 1, persist: true },
      { op: 'set', info_key: 'm:pool', info_num: 2 },
      { op: 'delete', info_key: 'm:new' },
    ];
    const { results } = await this.admin('POST', '/v1/num-infos/batch', { operations });
    this.own = { ...this.own, id: results[0].id };
    if (!withTools) return;
    await this.admin('PUT', '/v1/tallies/m:x', { value: 1, ttl_ms: TEN_MINUTES });
    const { body } = await this.http.post('/v1/locks/m:x', { ttl_ms: TEN_MINUTES }, ADMIN);
    this.own.token = body.token ?? this.own.token;
  }

  /** All that the key must not change. A hold of its own that returns outside counts too. */
  private async outside() {
    const isForeign = ({ info_key, prefix = info_key, returns_to = 'm:' }) =>
      !prefix.startsWith('m:') || !returns_to.startsWith('m:');
    const lists = ['num-infos?', 'num-infos/history?prefix=z:&', 'prefixes?'].map(async (path) =>
      (await this.admin('GET', `/v1/${path}limit=1000`)).items.filter(isForeign),
    );
    const tools = ['z:x', UNUSED].flatMap((name) => [
      this.http.get(`/v1/tallies/${name}`, ADMIN).then(({ body }) => body.value),
      this.admin('POST', `/v1/limits/${name}/consume`, { ...LIMIT, cost: 0 }).then(
        (it) => it.remaining,
      ),
    ]);
    const held = { token: this.foreign.token, ttl_ms: 1 };
    const lock = this.http.post('/v1/locks/z:x/extend', held, ADMIN).then(({ status }) => status);
    return Promise.all([...lists, ...tools, lock, this.admin('GET', '/v1/keys')]);
  }

  private async admin(method: string, path: string, body?: object) {
    const reply = await this.http.request(method, path, body, ADMIN);
    if (reply.status >= 300) throw new Error(`${method} ${path} gave ${reply.text}`);
    return reply.body;
  }
}

const leafOf = (field: string) => field.split('.').at(-1);

/** A list keeps its own items, and gains or changes one at its end. */
function withField(input, field: string, value: unknown) {
  const [name, inner] = field.split('.');
  const given = input[name];
  if (inner) return { ...input, [name]: given.with(-1, withField(given.at(-1), inner, value)) };
  return { ...input, [name]: Array.isArray(given) ? [...given, value] : value };
}

/** A rank's key must be under its prefix, which is judged itself. */
const isForReach = ({ code, text }: Answer) =>
  code === 'forbidden' || /No counter has the id|must be a prefix of the key/.test(text);

function judge(field: string, answers: [unknown, Answer][]): string[] {
  const faults = answers.some(([, { text }]) => LEAK.test(text)) ? [`leaks by ${field}`] : [];
  if (field === 'cursor') return faults;
  if (answers.some(([, answer]) => !isForReach(answer) && answer.code !== 'invalid_request')) {
    faults.push(`goes outside by ${field}`);
  }
  const twins = answers.filter(([value]) => field === 'id' || value === 'z:x' || value === UNUSED);
  const forms = twins.map(([value, { text }]) =>
    text
      .replace(/"results".*"error"/, '')
      .replaceAll(new RegExp(`\\b${String(value)}\\b`, 'g'), '?'),
  );
  return new Set(forms).size > 1 ? [...faults, `tells by ${field} what exists`] : faults;
}
