import { Metadata } from '@grpc/grpc-js';
import { applyDecorators, Controller, UseFilters, UseGuards } from '@nestjs/common';
import { GrpcMethod } from '@nestjs/microservices';
import { invalid } from '#cache';
import { Confining, RequireScope, type Caller } from '../../access/index.js';
import { checked, identifier, toQuotedJson } from '../../common/index.js';
import type { Scope } from '../../config/index.js';
import {
  COUNTER_SERVICE,
  encodeReply,
  GrpcAccessGuard,
  GrpcProblemFilter,
  streamReplies,
  textOf,
  type Call,
  type StreamCall,
} from '../../grpc/index.js';
import { idempotencyKeyOf } from '../../http/index.js';
import { HistoryQueries } from '../history/history-queries.js';
import { idOf, keyOf, type Target } from '../keys.js';
import { versionOf, type Counter } from '../num-info.entity.js';
import { NumInfoService } from '../num-info.service.js';
import { checkValue, type CounterQuery } from '../read/counter-query.js';
import type { RankedCounter } from '../read/read.dto.js';
import { Rules } from '../rules/rules.js';
import { commands, conditionsOf, type Command, type VersionConditions } from '../write/commands.js';
import { resultsOf, type Outcome } from '../write/outcome.js';

/** The fields that REST takes from the path and the headers. The rest go on as they came. */
interface Request extends VersionConditions {
  id?: string;
  info_key?: string;
}

function targetIn({ id, info_key }: Request): Target {
  if ((id === undefined) === (info_key === undefined)) {
    throw invalid('info_key', 'or id must be set, and not both');
  }
  return id === undefined ? keyOf(info_key) : idOf(id);
}

/** Splits a write into its versions and all else. An ETag may stand for a version. */
function withConditions<Fields extends Request>(request: Fields) {
  const { if_match, if_none_match, ...fields } = request;
  const headers = { 'if-match': if_match?.join(), 'if-none-match': if_none_match?.join() };
  return [fields, conditionsOf(headers)] as const;
}

function counterMessage({ rank, ...counter }: RankedCounter) {
  return { ...counter, info_num: String(counter.info_num), version: versionOf(counter), rank };
}

const withMessages = (page: { items: readonly RankedCounter[] }) => ({
  ...page,
  items: page.items.map(counterMessage),
});

const entryMessage = (info_key: unknown, counter?: Counter | null) => ({
  info_key,
  counter: counter && counterMessage(counter),
});

/** The encoder takes 64-bit numbers as text, and leaves out a null. */
const messageOf = (value: object) => JSON.parse(toQuotedJson(value)) as object;

function refuseKey(metadata: Metadata): void {
  if (textOf(metadata, 'idempotency-key') === undefined) return;
  throw invalid('idempotency-key', 'is not read here; a rule can be set or deleted again safely');
}

const Rpc = (scope: Scope) =>
  applyDecorators(GrpcMethod(COUNTER_SERVICE), RequireScope(scope), Confining());

const changed = ({ items }: Outcome) => counterMessage(items[0] as Counter);

/** Fields go on as they came: `commands`, `CounterQueries` and `CounterWatcher` validate them. */
@Controller()
@UseGuards(GrpcAccessGuard)
@UseFilters(GrpcProblemFilter)
export class NumInfoGrpcController {
  constructor(
    private readonly counters: NumInfoService,
    private readonly changes: HistoryQueries,
    private readonly rules: Rules,
  ) {}

  @Rpc('read')
  get(request: Request, _: Metadata, call: Call) {
    return this.read(call, this.counters.queries.one(targetIn(request)), counterMessage);
  }

  @Rpc('read')
  lookup(request: { key?: string[] }, _: Metadata, call: Call) {
    return this.read(call, this.counters.queries.lookup(request), ({ items }) => ({
      items: request.key?.map((key, index) => entryMessage(key, items[index])),
    }));
  }

  @Rpc('read')
  list(request: object, _: Metadata, call: Call) {
    return this.read(call, this.counters.queries.list(request), withMessages);
  }

  @Rpc('read')
  rank({ info_key = '', ...fields }, _: Metadata, call: Call) {
    return this.read(call, this.counters.queries.rank(info_key, fields), withMessages);
  }

  @Rpc('read')
  sum(request: object, _: Metadata, call: Call) {
    return this.read(call, this.counters.queries.sum(request), messageOf);
  }

  @Rpc('read')
  watch(request: object, _: Metadata, call: StreamCall & Pick<Call, 'caller'>) {
    const { counters } = this;
    return streamReplies(call, async function* (signal) {
      for await (const { info_key, counter } of counters.stream(request, signal, call.caller)) {
        yield entryMessage(info_key, counter);
      }
    });
  }

  @Rpc('write')
  async create(request: object, _: Metadata, call: Call) {
    return changed(await this.write(call, commands.create(request)));
  }

  @Rpc('write')
  async set(request: Request, _: Metadata, call: Call) {
    const [{ info_key = '', ...fields }, when] = withConditions(request);
    const outcome = await this.write(call, commands.set(info_key, fields as object, when));
    return { counter: changed(outcome), created: outcome.created };
  }

  @Rpc('write')
  async increment(request: Request, _: Metadata, call: Call) {
    const [{ info_key = '', ...fields }, when] = withConditions(request);
    return changed(await this.write(call, commands.increment(info_key, fields as object, when)));
  }

  @Rpc('write')
  async update(request: Request & { new_info_key?: string }, _: Metadata, call: Call) {
    const [{ id, info_key, new_info_key, ...rest }, when] = withConditions(request);
    // Checked here too, so that an error names the field as the caller wrote it.
    if (new_info_key !== undefined) checked(identifier, 'new_info_key', new_info_key);
    const fields = { ...rest, info_key: new_info_key };
    const command = commands.update(targetIn({ id, info_key }), fields, when);
    return changed(await this.write(call, command));
  }

  @Rpc('write')
  async delete(request: Request, _: Metadata, call: Call) {
    const [{ id, info_key, ...fields }, when] = withConditions(request);
    await this.write(call, commands.delete(targetIn({ id, info_key }), fields, when));
    return {};
  }

  @Rpc('write')
  async transact(request: object, _: Metadata, call: Call) {
    const command = commands.transaction(request);
    const { items } = await this.write(call, command);
    return { items: command.steps.map(({ target }, index) => entryMessage(target, items[index])) };
  }

  @Rpc('write')
  async batch(request: object, _: Metadata, call: Call) {
    const results = resultsOf(await this.write(call, commands.batch(request)));
    return {
      results: results.map((each) => {
        const { counter, ...refusal } = each && 'error' in each ? each : { counter: each };
        return {
          ...('error' in refusal && messageOf(refusal)),
          counter: counter && counterMessage(counter),
        };
      }),
    };
  }

  @Rpc('admin')
  async deleteByPrefix(request: object, _: Metadata, call: Call) {
    const { deleted, more } = await this.write(call, commands.deleteByPrefix(request));
    return { deleted, more };
  }

  @Rpc('read')
  history(request: object, _: Metadata, call: Call) {
    return this.read(call, this.changes.history(request), messageOf);
  }

  @Rpc('read')
  series(request: object, _: Metadata, call: Call) {
    return this.read(call, this.changes.series(request), messageOf);
  }

  @Rpc('read')
  getRule({ prefix = '' }, _: Metadata, call: Call) {
    return this.read(call, this.rules.one(prefix), messageOf);
  }

  @Rpc('read')
  listRules(request: object, _: Metadata, call: Call) {
    return this.read(call, this.rules.list(request), messageOf);
  }

  @Rpc('admin')
  async setRule({ prefix = '', ...fields }, metadata: Metadata) {
    refuseKey(metadata);
    return messageOf(await this.rules.set(prefix, fields));
  }

  @Rpc('admin')
  async deleteRule({ prefix = '' }, metadata: Metadata) {
    refuseKey(metadata);
    await this.rules.delete(prefix);
    return {};
  }

  /** The encoded reply stays with the cached value, as Latin-1 so that it keeps no pool alive. */
  private async read<Value>(
    call: Call,
    query: CounterQuery<Value | null>,
    toMessage: (value: Value) => object,
  ): Promise<Buffer> {
    const [caller, view] = [call.caller as Caller, call.getPath()];
    const { entry } = await this.counters.readFor(caller, query, () => !call.cancelled);
    checkValue(query, entry.value, caller);
    const made = entry.memo as { view: unknown; bytes: string } | undefined;
    if (made?.view === view) return Buffer.from(made.bytes, 'latin1');
    const reply = encodeReply(view, toMessage(entry.value as Value));
    entry.memo = { view, bytes: reply.toString('latin1') };
    return reply;
  }

  private async write(call: Call, command: Command): Promise<Outcome> {
    const key = idempotencyKeyOf({ 'idempotency-key': textOf(call.metadata, 'idempotency-key') });
    const outcome = await this.counters.execute(command, key, call.caller);
    if (outcome.replayed) {
      call.sendMetadata(Metadata.fromHttp2Headers({ 'idempotent-replayed': 'true' }));
    }
    if (outcome.refusal) throw outcome.refusal;
    return outcome;
  }
}
