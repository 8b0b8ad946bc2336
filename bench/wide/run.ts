import { benchmark } from '../machine.js';
import { choose } from '../options.js';
import { cli, transfer } from './cli.js';
import { client } from './client.js';
import { grpc } from './grpc.js';
import { moduleApi } from './module.js';
import { routes } from './routes.js';
import { scale } from './scale.js';
import { setups } from './setups.js';
import { timing } from './shared.js';

const sections = choose('sections', {
  routes,
  grpc,
  module: moduleApi,
  client,
  setups,
  scale,
  cli,
  transfer,
});

await benchmark(async (stores) => {
  console.log(`64 connections unless stated, ${timing.rounds} x ${timing.seconds} s a row`);
  for (const [, section] of sections) await section(stores);
});
