import { fileURLToPath } from 'node:url';
import {
  databaseOf,
  HttpClient,
  seedCounters,
  setCounter,
  startEdge,
  startGroup,
  startHangableMysql,
  startInstance,
  startProxy,
  startRedis,
  untilLeased,
  warmEdge,
  type Edge,
  type Engine,
  type HangableMysql,
  type Instance,
  type MysqlGroup,
  type MysqlServer,
  type RedisServer,
  type TcpProxy,
} from '../support/index.js';
import type { Site, Target } from './clients.js';
import { History } from './history.js';
import type { ItemWorkload } from './item-workload.js';

/** An instance, with its own wires to the database and to Redis. */
export interface Node extends Target {
  instance: Instance;
  toDatabase: TcpProxy;
  /** In a group: one for each member, of which `toDatabase` is the first. */
  toMembers: TcpProxy[];
  toRedis: TcpProxy;
}

export interface Deployment extends Site {
  /** For the test's own SQL, so in a group it names the primary. */
  databaseUrl: string;
  nodes: Node[];
  /** The clients of its entity, during a run. */
  items?: ItemWorkload;
}

/** An edge of four workers before two of the main instances. The third is reached only around it. */
interface Front {
  edge: Edge;
  upstreams: Node[];
  toRedis: TcpProxy;
}

/** It has either `mysql` and `spare`, or `group`. */
export interface World {
  mysql?: HangableMysql;
  /** Takes copies, and becomes the primary in a switchover. */
  spare?: HangableMysql;
  group?: MysqlGroup;
  /** When each fault of the group had led to a new primary. */
  elections: { fault: string; at: number; waiting: string[] }[];
  entry?: string;
  redis: RedisServer;
  main: Deployment;
  /** Has its own database, but the same Redis, keys and ids. */
  neighbour: Deployment;
  front?: Front;
  /** Resolves once all have recovered, so that the next fault strikes holders of leases. */
  recovered(): Promise<unknown>;
  /** Kills every database server, and starts it again. */
  crashDatabase(): Promise<void>;
}

export interface WorldOptions {
  /** A group is three servers of MySQL. */
  engine?: Engine | 'group';
  /** The built file that instances run. */
  entry?: string;
  withEdge?: boolean;
}

export const SERVICE = fileURLToPath(
  new URL('../../dist/test/robustness/service.js', import.meta.url),
);
export const EDGE = 'edge';
/** A prefix large enough for long scans, and a counter that stays 0. */
export const HEAVY = 'heavy:';
export const HEAVY_ROWS = 30_000;
export const UNWRITTEN = 'still';

/** Adds an edge to the targets of a deployment's clients. */
async function startFront(main: Deployment, redis: RedisServer): Promise<Front> {
  const [upstreams, toRedis] = [main.nodes.slice(0, 2), await startProxy(redis.url)];
  const instances = upstreams.map((node) => node.instance);
  const edge = await startEdge(instances, { WORKERS: '4', REDIS_URL: toRedis.url });
  // A few lasting connections may all belong to one worker. New ones go round all four.
  const [lasting, brief] = ['keep-alive', 'close'].map((connection) => ({
    name: EDGE,
    http: new HttpClient(edge.url, { connections: Infinity, headers: { connection } }),
  }));
  main.readTargets = [...main.nodes, lasting, brief];
  main.writeTargets = [...main.nodes, lasting];
  return { edge, upstreams, toRedis };
}

export async function startWorld({
  engine,
  entry = SERVICE,
  withEdge,
}: WorldOptions = {}): Promise<World> {
  const [group, redis, mysql, spare] = await Promise.all([
    engine === 'group' ? startGroup() : undefined,
    startRedis(),
    ...(engine === 'group' ? [] : [startHangableMysql(engine), startHangableMysql(engine)]),
  ]);

  async function startNode(name: string, databaseUrl: string): Promise<Node> {
    const servers = group?.members.map(({ url }) => url) ?? [databaseUrl];
    const [toRedis, ...toMembers] = await Promise.all([redis.url, ...servers].map(startProxy));
    const [toDatabase] = toMembers;
    const ports = toMembers.map(({ url }) => Number(new URL(url).port));
    const DATABASE_URL = group?.urlOf(databaseOf(databaseUrl), ports) ?? toDatabase.url;
    const env = { DATABASE_URL, REDIS_URL: toRedis.url };
    const instance = await startInstance(env, { entry });
    // No request may wait for a connection: that would count against the instance's deadline.
    const http = new HttpClient(instance.url, { connections: Infinity });
    return { name, http, instance, toDatabase, toMembers, toRedis };
  }

  async function deploy(names: string[], readers: number, writers: number): Promise<Deployment> {
    const databaseUrl = await (group ?? mysql).createDatabase();
    const nodes = await Promise.all(names.map((name) => startNode(name, databaseUrl)));
    return {
      databaseUrl,
      nodes,
      history: new History(),
      readTargets: nodes,
      writeTargets: nodes,
      clientsPerTarget: { readers, writers },
    };
  }

  const [main, neighbour] = await Promise.all([
    deploy(['a', 'b', 'c'], 6, 2),
    deploy(['neighbour'], 1, 1),
  ]);
  await seedCounters(main.databaseUrl, HEAVY, HEAVY_ROWS);
  await setCounter(main.nodes[0], UNWRITTEN, 0);
  const front = withEdge ? await startFront(main, redis) : undefined;
  const leased = ({ nodes }: Deployment) => untilLeased(...nodes.map((node) => node.instance));

  async function mendGroup(): Promise<void> {
    await group.mend();
    const { url } = await group.primary();
    for (const site of [main, neighbour])
      site.databaseUrl = `${url}/${databaseOf(site.databaseUrl)}`;
  }

  return {
    mysql,
    spare,
    group,
    elections: [],
    entry,
    redis,
    main,
    neighbour,
    front,
    async crashDatabase() {
      const servers: MysqlServer[] = group?.members ?? [this.mysql];
      await Promise.all(servers.map((server) => server.kill()));
      await Promise.all(servers.map((server) => server.start()));
      if (group) await mendGroup();
    },
    async recovered() {
      try {
        if (group) await mendGroup();
        await Promise.all([main, neighbour].map(leased));
        if (front) await warmEdge(front.edge, '/v1/num-infos/sum?prefix=unwritten:');
      } catch (cause) {
        const instances = [...main.nodes, ...neighbour.nodes].map((node) => node.instance);
        const dead = [...instances, front?.edge].find((each) => each && !each.running);
        throw dead ? new Error(`A process ended by itself:\n${dead.output}`, { cause }) : cause;
      }
    },
  };
}
