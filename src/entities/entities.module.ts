import { Module, type DynamicModule } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { MigrationsModule, type Migration } from '../database/index.js';
import { REGISTRATION, type Entity, type Registration } from './registry.js';

export interface FeatureOptions extends Pick<Registration, 'writerTags'> {
  /** Run at start, by one instance at a time. */
  migrations?: Migration[];
}

@Module({})
export class EntitiesModule {
  /** Like `TypeOrmModule.forFeature`, and every write to these entities keeps the cache fresh. */
  static forFeature(entities: Entity[], options: FeatureOptions = {}): DynamicModule {
    const { migrations = [], writerTags } = options;
    return {
      module: EntitiesModule,
      imports: [TypeOrmModule.forFeature(entities), MigrationsModule.register(migrations)],
      providers: [{ provide: REGISTRATION, useValue: { entities, writerTags } }],
      exports: [TypeOrmModule],
    };
  }
}
