import { Global, Module } from '@nestjs/common';
import { atStart } from '../database/index.js';
import { Acknowledgements } from './acknowledgements.js';
import { Bell } from './bell.js';
import { ChangeLog } from './change-log.js';
import { Committer } from './committer.js';
import { Follower } from './follower.js';
import { Membership } from './membership.js';
import { Roster } from './roster.js';

const providers = [
  ChangeLog,
  {
    provide: Follower,
    inject: [ChangeLog],
    useFactory: async (log: ChangeLog) => new Follower(log, await atStart(() => log.tail())),
  },
  Bell,
  Roster,
  Membership,
  Acknowledgements,
  Committer,
];

@Global()
@Module({ providers, exports: providers })
export class ChangesModule {}
