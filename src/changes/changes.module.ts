import { Global, Module } from '@nestjs/common';
import { Database } from '../database/index.js';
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
    inject: [ChangeLog, Database],
    useFactory: (log: ChangeLog, { identity }: Database) => new Follower(log, identity),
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
