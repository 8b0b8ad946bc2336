import { Module, type DynamicModule } from '@nestjs/common';
import { TypeOrmModule } from '@nestjs/typeorm';
import { REGISTRATION, type Entity, type Registration } from './registry.js';

export type FeatureOptions = Omit<Registration, 'entities'>;

@Module({})
export class EntitiesModule {
  /** Like `TypeOrmModule.forFeature`, and every write to these entities keeps the cache fresh. */
  static forFeature(entities: Entity[], options: FeatureOptions = {}): DynamicModule {
    return {
      module: EntitiesModule,
      imports: [TypeOrmModule.forFeature(entities)],
      providers: [{ provide: REGISTRATION, useValue: { entities, ...options } }],
      exports: [TypeOrmModule],
    };
  }
}
