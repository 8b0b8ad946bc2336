import { Logger, Module, type DynamicModule, type ModuleMetadata } from '@nestjs/common';
import { EventEmitterModule } from '@nestjs/event-emitter';
import { redisName } from '#cache';
import { KeysModule } from './api-keys/index.js';
import { databaseName, Settings } from './config/index.js';
import { LocksModule } from './locks/index.js';
import { StorageModule } from './modules/index.js';
import { CACHE_FORMAT, NumInfoModule } from './num-info/index.js';
import { OperationsModule } from './operations/index.js';
import { RateLimitsModule } from './rate-limits/index.js';
import { TalliesModule } from './tallies/index.js';

export interface AppOptions {
  /** From the environment and `.env` by default. */
  settings?: Settings;
  /** Your own modules. */
  imports?: ModuleMetadata['imports'];
}

/** Their services can be injected anywhere in the application. */
const FEATURES = [NumInfoModule, LocksModule, RateLimitsModule, TalliesModule];

@Module({})
export class AppModule {
  constructor({ database, redis }: Settings) {
    const shared = redis ? `Redis at ${redisName(redis)}` : 'no Redis';
    new Logger('Settings').log(`Using the database ${databaseName(database)}, and ${shared}`);
  }

  static forRoot({ settings = new Settings(), imports = [] }: AppOptions = {}): DynamicModule {
    return {
      module: AppModule,
      global: true,
      imports: [
        EventEmitterModule.forRoot(),
        StorageModule.forRoot(settings, CACHE_FORMAT),
        ...FEATURES,
        KeysModule,
        OperationsModule,
        ...imports,
      ],
      providers: [{ provide: Settings, useValue: settings }],
      exports: [Settings, ...FEATURES],
    };
  }
}
