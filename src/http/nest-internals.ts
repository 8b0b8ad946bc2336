import type { Type } from '@nestjs/common';
import type { DiscoveryService } from '@nestjs/core';

// All that touches what Nest keeps private. Its version is pinned.
export * as METADATA from '@nestjs/common/constants.js';
export { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
export { FASTIFY_ROUTE_CONFIG_METADATA } from '@nestjs/platform-fastify/constants.js';

/** The instance that another module of the same class as the marked one provides, once it is made. */
export async function providedBeside<Instance>(
  discovery: DiscoveryService,
  token: Type<Instance>,
  mark: symbol,
): Promise<Instance | undefined> {
  const all = discovery.getProviders().filter((wrapper) => wrapper.token === token);
  const ours = all.find(({ host }) => host?.hasProvider(mark));
  const theirs = all.find((it) => it !== ours && it.host?.metatype === ours?.host?.metatype);
  await theirs?.settlementSignal?.asPromise();
  return theirs?.instance as Instance | undefined;
}
