import { Logger, Module, type DynamicModule } from '@nestjs/common';
import { databaseName } from './database-url.js';
import { redisName } from './redis-url.js';
import { Settings } from './settings.js';

@Module({})
export class ConfigModule {
  constructor({ database, redis }: Settings) {
    const shared = redis ? `Redis at ${redisName(redis)}` : 'no Redis';
    new Logger('Settings').log(`Using the database ${databaseName(database)}, and ${shared}`);
  }

  static forRoot(settings: Settings): DynamicModule {
    const providers = [{ provide: Settings, useValue: settings }];
    return { module: ConfigModule, global: true, providers, exports: [Settings] };
  }
}
