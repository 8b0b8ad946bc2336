import { chownSync } from 'node:fs';
import { scratchDirectory } from './cleanup.js';
import { startMysql, type MysqlServer } from './mysql.js';
import { freePort, LOOPBACK } from './ports.js';
import { pathOf } from './programs.js';

const NOBODY = 65_534;

async function startNode(seed: string, ...args: string[]) {
  const free = async () => `${LOOPBACK}:${await freePort()}`;
  const [address, ist, sst] = await Promise.all([free(), free(), free()]);
  const server = await startMysql('mariadb', [
    ...['--wsrep-on=ON', `--wsrep-provider=${pathOf('galera')}`, '--binlog-format=ROW'],
    ...[`--wsrep-cluster-address=gcomm://${seed}`, `--wsrep-node-address=${address}`],
    `--wsrep-provider-options=gmcast.listen_addr=tcp://${address};ist.recv_addr=${ist};gcache.size=8M`,
    `--wsrep-sst-receive-address=${sst}`,
    ...args,
  ]);
  return { server, address };
}

/** A Galera cluster of one node. `addNode` resolves once another has joined it. */
export async function startGalera(): Promise<MysqlServer & { addNode(): Promise<MysqlServer> }> {
  const { server, address } = await startNode('');
  async function addNode() {
    // Under root, the rsync that fills it runs as nobody.
    const data = scratchDirectory();
    if (process.getuid?.() === 0) chownSync(data, NOBODY, NOBODY);
    return (await startNode(address, `--datadir=${data}`)).server;
  }
  return Object.assign(server, { addNode });
}
