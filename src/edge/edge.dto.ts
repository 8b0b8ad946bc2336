import type { Stamp } from '../changes/index.js';
import { Field, flag, integer } from '../common/index.js';

const whole = integer(0, Number.MAX_SAFE_INTEGER - 1000);

export class MemberDto {
  @Field(whole, { description: "The edge's id as a member, or 0." }) member!: number;
}

export class PollDto extends MemberDto {
  @Field(whole, { description: 'The last entry that the edge applied.' }) revision!: number;
  @Field(whole, { description: "That entry's token." }) token!: number;
  @Field(flag, { description: 'Asks to become a member, if it is none.' }) join!: boolean;
  @Field(flag, { description: 'Whether a heartbeat is due.' }) beat!: boolean;
  @Field(flag, { description: 'Whether this is its only upstream.' }) alone!: boolean;
}

export interface EdgePage {
  /** 0 unless the member's row was in the same snapshot as the entries. */
  member: number;
  /** Set when the edge's entry is not in the log: it must forget all, and start from here. */
  start?: Stamp;
  entries: (Stamp & { tags: string })[];
  at_head: boolean;
  lease_ms: number;
  ticket: string;
  namespace: string;
}
