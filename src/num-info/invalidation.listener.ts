import { Injectable } from '@nestjs/common';
import { OnEvent } from '@nestjs/event-emitter';
import { EXPIRY, prefixesOf, prefixTag, targetTag } from './keys.js';
import { CountersChanging } from './num-info.events.js';

@Injectable()
export class InvalidationListener {
  /** A failure here must fail the write, or the cache would miss it. */
  @OnEvent(CountersChanging.event, { suppressErrors: false })
  nameTags({ changes, tags }: CountersChanging): void {
    const keys = new Set<string>();
    for (const { before, after } of changes) {
      const id = (before ?? after)?.id;
      if (id !== undefined) tags.add(targetTag(id));
      if (before) keys.add(before.info_key);
      if (after) keys.add(after.info_key);
      if (after?.expires_at && after.expires_at !== before?.expires_at) tags.add(EXPIRY);
    }
    const prefixes = new Set<string>();
    for (const key of keys) {
      tags.add(targetTag(key));
      for (const prefix of prefixesOf(key)) prefixes.add(prefix);
    }
    for (const prefix of prefixes) tags.add(prefixTag(prefix));
  }
}
