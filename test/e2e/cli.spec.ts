import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectAny, runCli, scratchDirectory } from '../support/index.js';

describe('numinfo', () => {
  it('shows help and its version whatever the settings are, and creates nothing', async () => {
    const cwd = scratchDirectory();
    const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
    const help = await runCli(['--help'], { PORT: 'bad' }, { cwd });
    expect(help).toEqual({ code: 0, output: expect.stringContaining('copy --from URL --to URL') });
    expect(await runCli(['--version'], {}, { cwd })).toEqual({ code: 0, output: `${version}\n` });
    expect(readdirSync(cwd)).toEqual([]);
  });

  it('names an unknown argument and does not serve', async () => {
    expect(await runCli(['--prot', '80'])).toEqual({
      code: 2,
      output: 'numinfo: unknown option "--prot". See numinfo --help.\n',
    });
  });

  it('migrates SQLite, which --check only reports', async () => {
    const cwd = scratchDirectory();
    const check = await runCli(['migrate', '--check'], {}, { cwd });
    expect(check).toEqual({ code: 0, output: expect.stringContaining('would create it') });
    expect(readdirSync(cwd)).toEqual([]);

    expect((await runCli(['migrate'], {}, { cwd })).output).toContain('Ran the migration');
    expect(await runCli(['migrate', '--check'], {}, { cwd })).toEqual({
      code: 0,
      output: `Using the database sqlite:${join(cwd, 'data/numinfo.db')}.\nThe schema is up to date.\n`,
    });
    expect(readdirSync(join(cwd, 'data'))).toEqual(['numinfo.db']);
  });

  it("refuses another program's SQLite table, and a file that is no database", async () => {
    const [foreign, text] = [join(scratchDirectory(), 'a.db'), join(scratchDirectory(), 'b.db')];
    await (
      await connectAny(`sqlite:${foreign}`)
    )('CREATE TABLE num_info (id)');
    writeFileSync(text, 'These are notes, and no database.');

    expect(await runCli(['migrate'], { DATABASE_URL: `sqlite:${foreign}` })).toEqual({
      code: 1,
      output: expect.stringContaining('only a table in MySQL or MariaDB'),
    });
    expect(await runCli(['migrate'], { DATABASE_URL: `sqlite:${text}` })).toEqual({
      code: 1,
      output: `Using the database sqlite:${text}.\nnuminfo: Cannot open the database (DATABASE_URL): file is not a database\n`,
    });
  });
});
