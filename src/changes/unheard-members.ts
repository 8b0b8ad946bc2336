import { Logger } from '@nestjs/common';

/** Two seconds' worth. A member that has lost Redis leaves sooner. */
const UNHEARD_BEATS = 4;

/** Warns of a member that beats in the database but is not heard, for which every write waits. */
export class UnheardMembers {
  private readonly logger = new Logger('Changes');
  /** Each member's count of beats at the first poll after it was last heard. */
  private readonly silences = new Map<number, { since: number; warned: boolean }>();

  constructor(private readonly waitMs: number) {}

  heard(member: number): void {
    this.silences.delete(member);
  }

  review(members: ReadonlyMap<number, number>, self: number): void {
    for (const member of this.silences.keys()) if (!members.has(member)) this.heard(member);
    for (const [member, beats] of members) {
      const silence = this.silences.get(member) ?? { since: beats, warned: false };
      this.silences.set(member, silence);
      if (member === self || silence.warned || beats - silence.since < UNHEARD_BEATS) continue;
      silence.warned = true;
      this.logger.warn(
        `Each write waits ${Math.round(this.waitMs)} ms, since another instance holds a lease but is not heard on Redis. All instances must have the same REDIS_URL, and reach it`,
        { member },
      );
    }
  }
}
