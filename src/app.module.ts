import { Module, type DynamicModule, type ModuleMetadata } from '@nestjs/common';
import { EventEmitterModule } from '@nestjs/event-emitter';
import { AccessModule } from './access/index.js';
import { CacheModule } from './cache/index.js';
import { ChangesModule } from './changes/index.js';
import { ConfigModule, Settings } from './config/index.js';
import { DatabaseModule } from './database/index.js';
import { EdgeModule } from './edge/index.js';
import { EntityCacheModule } from './entities/index.js';
import { HealthModule } from './health/index.js';
import { HttpModule } from './http/index.js';
import { IdempotencyModule } from './idempotency/index.js';
import { LimitsModule } from './limits/index.js';
import { LocksModule } from './locks/index.js';
import { NumInfoModule } from './num-info/index.js';
import { RedisModule } from './redis/index.js';
import { TalliesModule } from './tallies/index.js';

export interface AppOptions {
  /** From the environment and `.env` by default. */
  settings?: Settings;
  /** Your own modules. */
  imports?: ModuleMetadata['imports'];
}

@Module({})
export class AppModule {
  static forRoot({ settings = new Settings(), imports = [] }: AppOptions = {}): DynamicModule {
    return {
      module: AppModule,
      imports: [
        ConfigModule.forRoot(settings),
        EventEmitterModule.forRoot(),
        DatabaseModule,
        RedisModule,
        ChangesModule,
        IdempotencyModule,
        AccessModule,
        HttpModule,
        CacheModule,
        EntityCacheModule,
        NumInfoModule,
        LocksModule,
        LimitsModule,
        TalliesModule,
        EdgeModule,
        HealthModule,
        ...imports,
      ],
    };
  }
}
