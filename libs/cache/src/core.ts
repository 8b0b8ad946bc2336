import type { Provider } from '@nestjs/common';
import * as log from './change-log/index.js';
import { Chores, Clock } from './common/index.js';
import { EntityCache, Publisher, Registry, Tracker } from './entities/index.js';
import { CacheService, MemoryLevel, RedisLevel } from './levels/index.js';
import { RedisService } from './redis/index.js';

/** A host adds `CoreOptions`, `Database`, `SHARED_CACHE` and `ROUTES`, and attaches the `Tracker`. */
export const CORE_PROVIDERS = [
  ...[Clock, Chores, RedisService],
  ...[log.ChangeLog, log.Follower, log.RevisionBus, log.MemberTable, log.LogPruner],
  ...[log.Lease, log.Acknowledgements, log.Committer, log.Settlement, log.PendingChanges],
  ...[MemoryLevel, RedisLevel, CacheService],
  ...[Registry, Publisher, Tracker, EntityCache],
] satisfies Provider[];
