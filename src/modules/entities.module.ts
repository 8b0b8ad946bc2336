import { Module, type DynamicModule } from '@nestjs/common';
import type { DiscoveryService } from '@nestjs/core';
import { TypeOrmModule } from '@nestjs/typeorm';
import type { Entity, Registration } from '#cache';
import type { Migration } from '../database/index.js';

export interface FeatureOptions extends Omit<Registration, 'entities'> {
  /** Run at start, by one instance at a time. */
  migrations?: Migration[];
}

const FEATURE = Symbol('feature');

@Module({})
export class EntitiesModule {
  /** Like `TypeOrmModule.forFeature`, and every write to these entities keeps the cache fresh. */
  static forFeature(entities: Entity[], options: FeatureOptions = {}): DynamicModule {
    return {
      module: EntitiesModule,
      imports: [TypeOrmModule.forFeature(entities)],
      providers: [{ provide: FEATURE, useValue: { entities, ...options } }],
      exports: [TypeOrmModule],
    };
  }
}

/** Value providers exist as soon as the modules are scanned, which is before any factory runs. */
export const featuresIn = (discovery: DiscoveryService) =>
  discovery
    .getProviders()
    .flatMap(({ token, instance }) =>
      token === FEATURE ? (instance as Registration & FeatureOptions) : [],
    );
