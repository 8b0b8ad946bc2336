import {
  COMMIT,
  eventually,
  LOOPBACK,
  startRedis,
  type Daemon,
  type TcpProxy,
} from '../support/index.js';
import { databaseFaults } from './database-faults.js';
import { groupFaults } from './group-faults.js';
import { EDGE, type Node, type World, type WorldOptions } from './world.js';

export interface Strike {
  world: World;
  /** The instance that suffers, where only one does. */
  node: Node;
  /** Waits for as long as the schedule lets the fault last. */
  linger(): Promise<void>;
}

/** Breaks something and mends it. Faults whose names begin with the same word never overlap. */
export type Faults = Record<string, (strike: Strike) => Promise<unknown>>;

async function killed(daemon: Daemon, { linger }: Strike): Promise<void> {
  await daemon.kill();
  await linger();
  await daemon.start();
}

async function frozen(daemon: Daemon, { linger }: Strike): Promise<void> {
  daemon.freeze();
  await linger();
  daemon.thaw();
}

const wire =
  (name: 'toRedis' | 'toDatabase', sabotage: (proxy: TcpProxy) => unknown) =>
  async ({ node, linger }: Strike) => {
    sabotage(node[name]);
    await linger();
    node[name].restore();
  };

const outage = (fault: (strike: Strike) => Promise<unknown>) => (strike: Strike) =>
  strike.world.main.history.outage(strike.node.name, () => fault(strike));

const onEdge = (fault: (edge: Daemon, strike: Strike) => Promise<unknown>) => (strike: Strike) =>
  strike.world.main.history.outage(EDGE, () => fault(strike.world.front.edge, strike));

const onEveryUpstream = (fault: Faults[string]) => (strike: Strike) =>
  Promise.all(strike.world.front.upstreams.map((node) => fault({ ...strike, node })));

const restarted = (daemon: Daemon) => daemon.stop().then(() => daemon.start());

const serviceFaults: Faults = {
  'redis-killed': (strike) => killed(strike.world.redis, strike),
  'redis-frozen': (strike) => frozen(strike.world.redis, strike),
  'redis-cut-off': wire('toRedis', (proxy) => proxy.blackHole()),
  'redis-messages-lost': wire('toRedis', (proxy) => proxy.blackHole(/subscribe/i)),

  'redis-flushed': async ({ world, linger }) => {
    await world.redis.call('FLUSHALL');
    await world.redis.call('SCRIPT', 'FLUSH');
    await linger();
  },

  'redis-rolled-back': async ({ world, linger }) => {
    await world.redis.call('SAVE');
    await linger();
    await world.redis.kill();
    await world.redis.start();
  },

  // At its worst: the replica lags, and for a while one instance alone uses it, as a second master.
  'redis-failed-over': async ({ world, node, linger }) => {
    const replica = await startRedis();
    await replica.call('REPLICAOF', LOOPBACK, world.redis.port);
    await eventually(() => replica.reports('master_link_status:up', 'INFO', 'replication'));
    await replica.call('REPLICAOF', 'NO', 'ONE');
    node.toRedis.redirect(replica.port);
    await linger();
    await world.redis.kill();
    world.redis = replica;
    for (const other of [...world.main.nodes, ...world.neighbour.nodes, world.front]) {
      other?.toRedis.redirect(replica.port);
    }
  },

  'instance-killed': outage((strike) => killed(strike.node.instance, strike)),
  'instance-frozen': outage((strike) => frozen(strike.node.instance, strike)),

  'instance-frozen-in-transaction': outage(async (strike) => {
    const commit = strike.node.toDatabase.holdRequest(COMMIT);
    await Promise.race([commit.reached, strike.linger()]);
    await frozen(strike.node.instance, strike);
    commit.release();
  }),

  // Nobody writes the entity meanwhile, and a start would log the change too.
  'instance-killed-before-its-entry': outage(async ({ world, node }) => {
    const { items, nodes } = world.main;
    const survivors = nodes.filter((other) => other !== node);
    await items.withoutWriters(async () => {
      await items.settle('before a writer died');
      node.toDatabase.holdEvery(/UPDATE change_clock/);
      await items.untilCommitted(node);
      await node.instance.kill();
      node.toDatabase.cut();
      node.toDatabase.restore();
      await items.settle('after a writer died', survivors);
    });
    await node.instance.start();
  }),

  'instance-leaves-and-joins': outage(({ node }) => restarted(node.instance)),

  'mysql-restarted': (strike) => killed(strike.world.mysql, strike),
  'mysql-cut-off': wire('toDatabase', (proxy) => proxy.blackHole()),
  'mysql-commit-reply-lost': wire('toDatabase', (proxy) => proxy.dropReply(COMMIT)),
};

const edgeFaults: Faults = {
  'edge-killed': onEdge(killed),
  'edge-frozen': onEdge(frozen),
  'edge-leaves-and-joins': onEdge(restarted),
  'instance-upstreams-killed': onEveryUpstream(serviceFaults['instance-killed']),
  'instance-upstreams-frozen': onEveryUpstream(serviceFaults['instance-frozen']),
};

/** Those of instances and Redis that can strike beside the loss of a group's primary. */
const BESIDE_GROUP_FAULTS = ['instance-frozen', 'redis-killed', 'redis-messages-lost'];

export function faultsOf({ withEdge, engine }: WorldOptions): Faults {
  if (engine !== 'group')
    return { ...serviceFaults, ...databaseFaults, ...(withEdge && edgeFaults) };
  const others = BESIDE_GROUP_FAULTS.map((name) => [name, serviceFaults[name]]);
  return { ...groupFaults, ...Object.fromEntries(others) };
}
