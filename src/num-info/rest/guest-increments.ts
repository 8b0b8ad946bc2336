import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Problem } from '#cache';
import { Access, type Guest } from '../../access/index.js';
import { Settings } from '../../config/index.js';
import { callerOf, idempotencyKeyOf } from '../../http/index.js';
import { CallerLimit, enforce, Limiter } from '../../rate-limits/index.js';
import { NumInfoService } from '../num-info.service.js';
import type { Command } from '../write/commands.js';
import type { Outcome } from '../write/outcome.js';

/** The one write that needs no key: adding 1 to a counter that exists. */
@Injectable()
export class GuestIncrements {
  constructor(
    private readonly settings: Settings,
    private readonly access: Access,
    private readonly limiter: Limiter,
    private readonly callers: CallerLimit,
    private readonly counters: NumInfoService,
  ) {}

  /** The outcome tells no more than this guest could read. */
  async execute(guest: Guest, command: Command, reply: FastifyReply): Promise<Outcome> {
    const { request } = reply;
    const info_key = keyToRaise(guest, command);
    const rate = this.settings.publicIncrementLimit;
    enforce(
      await this.limiter.count('public', this.callers.clientOf(request.raw), rate),
      reply.raw,
    );

    const outcome = await this.counters.execute(
      command,
      idempotencyKeyOf(request.headers),
      callerOf(request),
    );
    return this.access.mayRead(request.raw, info_key) ? outcome : withoutValue(outcome, info_key);
  }
}

/** Bounds and conditions are refused too: they would let a guest probe a value. */
function keyToRaise(guest: Guest, command: Command): string {
  if (command.op !== 'increment') throw guest.refusal('This is not an increment');
  const { target, input, when } = command;
  guest.confine([target]);
  if (input.by !== 1n) throw guest.refusal('This adds another amount than 1');
  if (input.create) throw guest.refusal('This may create a counter');
  if (input.reason !== undefined) throw guest.refusal('This writes a reason into the history');
  if (
    [input.min, input.max, when.if_match, when.if_none_match].some((term) => term !== undefined)
  ) {
    throw guest.refusal('This has a bound or a condition');
  }
  return target;
}

function withoutValue({ refusal, replayed }: Outcome, info_key: string): Outcome {
  if (!refusal || !('current' in refusal.facts)) return { items: [], refusal, replayed };
  const full = new Problem(refusal.code, `The counter "${info_key}" can go no higher.`, {
    info_key,
  });
  return { items: [], refusal: full, replayed };
}
