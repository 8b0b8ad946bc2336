import {
  describeWith,
  eventually,
  has,
  keyPath,
  stacks,
  startEdge,
  startInstance,
} from '../../support/index.js';
import { underPrefix } from '../../support/path-prefix.js';
import { ADMIN, ADMIN_SECRET, API_KEYS, makeKey } from '../keys/support.js';
import { launch, Tab } from './tab.js';

describeWith('chromium')('the console, on a service with keys', () => {
  let instance, browser, admin: Tab, team: Tab, secret: string;

  const screensOf = ({ page }: Tab) =>
    page.getByRole('navigation', { name: 'Screens' }).getByRole('link').allInnerTexts();

  beforeAll(async () => {
    instance = await startInstance({ ...(await stacks.at(-1).create()), API_KEYS });
    await instance.http.put('/v1/prefixes/blog:', { history_days: 1 }, ADMIN);
    for (const key of ['blog:likes', 'payroll:total']) {
      await instance.http.put(keyPath(key), { info_num: 41 }, ADMIN);
    }
    browser = await launch();
    admin = await Tab.open(browser, instance.url);
  });

  it('asks for a key, and keeps it across a reload and in Swagger UI', async () => {
    await admin.submit('Sign in', { 'API key': 'wrong' });
    await admin.sees('does not know this key');
    await admin.signIn(` ${API_KEYS} `);
    await admin.page.reload();
    await admin.sees('payroll:total', admin.card('Most written'));
    expect(await screensOf(admin)).toEqual(['Overview', 'Counters', 'Rules', 'Keys']);
    await admin.page.getByRole('link', { name: 'Swagger UI' }).click();
    await admin.page.locator('.btn.authorize.locked').waitFor();
  });

  it('makes a key, and shows its secret once', async () => {
    await admin.go('keys');
    await admin.sees('No keys yet');
    await admin.button('New key').click();
    await admin.page.getByLabel('Scope').selectOption('write');
    await admin.submit('Create', { Name: 'blog team', Prefixes: 'blog: \n\nnews:\n' });
    secret = await admin.page.getByRole('textbox', { name: 'Secret' }).inputValue();
    await admin.button('Done').click();
    await admin.sees('blog team');
    expect(await admin.rows()).toEqual([
      ['blog team', 'write', 'blog:news:', expect.any(String), 'Revoke'],
    ]);
    expect(await admin.page.content()).not.toContain(secret);
  });

  it("shows a team only its own, under a proxy's prefix", async () => {
    team = await Tab.open(browser, `${await underPrefix(instance.url)}/counters`);
    await team.signIn(secret);
    await team.sees('blog:likes', team.card('Most written'));
    expect(await team.page.content()).not.toContain('payroll');
    expect(await screensOf(team)).toEqual(['Overview', 'Counters']);
    await team.go('keys');
    await team.sees('This needs an admin key');
    await team.go('counter', { key: 'payroll:total' });
    await team.sees('outside the prefixes');

    await team.go('counters');
    await team.page.getByRole('link', { name: 'blog:likes' }).click();
    await team.button('Correct…').click();
    await team.submit('Apply', { 'New value': '40', Reason: 'A bot' });
    await eventually(async () =>
      expect((await team.rows())[0].slice(1)).toEqual(['set', '-1', '40', 'blog team', 'A bot']),
    );
    expect(team.faults).toEqual([]);
  });

  it('signs the team out when its key is revoked', async () => {
    await admin.button('Revoke').click();
    await admin.submit('Revoke');
    await team.sees('no longer accepted');
    expect(await team.page.locator('main').innerText()).not.toContain('blog');
    await admin.button('Sign out').click();
    await admin.page.reload();
    await admin.sees('This service needs an API key');
  });

  (has('nginx') ? it : it.skip)(
    'lets a read key look but not change, through the edge',
    async () => {
      const edge = await startEdge([instance], { EDGE_API_KEY: ADMIN_SECRET });
      const page = await eventually(async () => {
        const reply = await edge.http.get('/');
        return reply.status === 200 && reply;
      });
      expect(page.headers['content-security-policy']).toContain("default-src 'none'");
      const reader = await Tab.open(browser, edge.url);
      await reader.signIn((await makeKey(instance, { scope: 'read' })).secret);
      await reader.card('Routes').waitFor();
      await reader.go('counters');
      await reader.sees('payroll:total');
      expect(await reader.button('New counter').count()).toBe(0);
      await reader.go('counter', { key: 'payroll:total' });
      await reader.sees('No history is kept');
      await instance.http.put(keyPath('payroll:total'), { info_num: 4242 }, ADMIN);
      await reader.sees('4,242');
      expect(await reader.page.locator('main :is(button, .button)').count()).toBe(0);
      expect(reader.faults).toEqual([]);
    },
  );
});
