import { readFileSync } from 'node:fs';
import { describeWith, run, stacks } from '../../support/index.js';
import { deploy, site } from './site.js';

const [introduction, ...sections] = readFileSync('docs/recipes.md', 'utf8').split(/^## /m);
const scriptOf = (text: string) =>
  [...text.matchAll(/```sh\n(.*?)```/gs)].map(([, code]) => code).join('');

describeWith('jq').each(stacks)('recipes on $name', (stack) => {
  deploy(stack, 'open');

  it.each(sections.map((text) => [text.split('\n')[0], scriptOf(text)]))(
    '%s prints what the page says',
    async (_title, script) => {
      const promised = [...script.matchAll(/^# => (.*)/gm)].map(([, output]) => `${output}\n`);
      expect(promised).not.toEqual([]);
      expect(script).toMatch(/# a (late )?retry/);
      const setup = scriptOf(introduction).replace('http://127.0.0.1:9888', site.open.url);
      expect(setup).toContain(site.open.url);
      const { output } = await run({ file: 'sh', args: ['-ec', setup + script] });
      // The page leaves out parts of each answer as "…".
      const pattern = promised
        .join('')
        .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
        .replaceAll('…', '.*');
      expect(output).toMatch(new RegExp(`^${pattern}$`));
    },
  );
});
