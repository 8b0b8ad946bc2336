import { IsBoolean } from 'class-validator';
import type { Stamp } from '#cache';
import { Field, IsIntBetween } from '../common/index.js';

const LARGEST = Number.MAX_SAFE_INTEGER - 1000;

export class MemberDto {
  @Field("The edge's id as a member, or 0.") @IsIntBetween(0, LARGEST) member!: number;
}

export class PollDto extends MemberDto {
  @Field('The last entry that the edge applied.') @IsIntBetween(0, LARGEST) revision!: number;
  @Field("That entry's token.") @IsIntBetween(0, LARGEST) token!: number;
  @Field('Asks to become a member, if it is none.') @IsBoolean() join!: boolean;
  @Field('Whether a heartbeat is due.') @IsBoolean() beat!: boolean;
  @Field('Whether this is its only upstream.') @IsBoolean() alone!: boolean;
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
