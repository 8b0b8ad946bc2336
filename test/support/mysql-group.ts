import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { scratchDirectory } from './cleanup.js';
import { run } from './daemon.js';
import { eventually } from './eventually.js';
import { compileShim } from './mysql-faults.js';
import { databaseOf, sql, startMysql, type MysqlServer } from './mysql.js';
import { freePort, LOOPBACK } from './ports.js';

const deployed = (name: string) =>
  fileURLToPath(new URL(`../../deploy/group/${name}`, import.meta.url));

const PASSWORD = "it's a \\ secret";
const MEMBERS = 'performance_schema.replication_group_members';

export interface Member extends MysqlServer {
  /** Parts it from the other members, until `reconnect`. Clients still reach it. */
  cutOff(): void;
  reconnect(): void;
}

/** Group Replication, with the settings and the script of the compose file. */
export class MysqlGroup {
  constructor(readonly members: Member[]) {}

  /** For the script's own user, which has no more privileges than the service needs. */
  urlOf(database = 'numinfo', ports = this.members.map(({ port }) => port)): string {
    const servers = ports.map((port) => `${LOOPBACK}:${port}`).join();
    return `mysql://numinfo:${encodeURIComponent(PASSWORD)}@${servers}/${database}`;
  }

  /** Resolves once all members are online. */
  async mend(): Promise<void> {
    const args = this.members.map(({ port }) => `${LOOPBACK}:${port}`);
    const env = { MYSQL_PWD: '', NUMINFO_PASSWORD: PASSWORD };
    await eventually(
      async () => {
        const { code, output } = await run({ file: deployed('keep.sh'), args, env });
        if (code !== 0) throw new Error(`The group is not whole:\n${output}`);
      },
      { timeoutMs: 180_000, everyMs: 200 },
    );
  }

  /** Resolves once one of these members has been elected. */
  primary(among = this.members): Promise<Member> {
    const isPrimary = `SELECT 1 FROM ${MEMBERS}
      WHERE member_id = @@server_uuid AND member_role = 'PRIMARY' AND member_state = 'ONLINE'`;
    const find = async () => {
      for (const member of among) if ((await sql(member.url, isPrimary)).length > 0) return member;
      throw new Error('No primary was elected.');
    };
    return eventually(find, { timeoutMs: 90_000, everyMs: 100 });
  }

  without(member: Member): Member[] {
    return this.members.filter((other) => other !== member);
  }

  async switchTo({ url }: Member): Promise<void> {
    const [server] = await sql(url, 'SELECT @@server_uuid AS id');
    await sql(url, 'SELECT group_replication_set_as_primary(?)', [server?.id]);
  }

  /** The URL of a new, empty database, for root on the present primary. */
  async createDatabase(): Promise<string> {
    const url = await (await this.primary()).createDatabase();
    await sql(url, `GRANT ALL ON ${databaseOf(url)}.* TO numinfo`);
    return url;
  }
}

export async function startGroup(size = 3): Promise<MysqlGroup> {
  const ports = await Promise.all(Array.from({ length: size }, freePort));
  const LD_PRELOAD = await compileShim('cut-off');
  const members = ports.map(async (port, index) => {
    const CUT_OFF = join(scratchDirectory(), 'cut-off');
    const server = await startMysql(
      'mysql',
      [
        `--defaults-file=${deployed('group.cnf')}`,
        ...['--log-bin=binlog', '--performance-schema=ON', '--relay-log=relay'],
        ...[`--server-id=${index + 1}`, `--report-host=${LOOPBACK}`],
        `--group-replication-local-address=${LOOPBACK}:${port}`,
        `--group-replication-group-seeds=${ports.map((seed) => `${LOOPBACK}:${seed}`).join()}`,
        `--group-replication-ip-allowlist=${LOOPBACK}`,
      ],
      { LD_PRELOAD, CUT_OFF, GROUP_PORTS: `,${ports.join()},` },
    );
    return Object.assign(server, {
      cutOff: () => writeFileSync(CUT_OFF, ''),
      reconnect: () => rmSync(CUT_OFF),
    });
  });
  const group = new MysqlGroup(await Promise.all(members));
  await group.mend();
  return group;
}
