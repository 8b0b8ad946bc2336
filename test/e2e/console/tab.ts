import {
  chromium,
  type Browser,
  type BrowserContextOptions,
  type Locator,
  type Page,
} from 'playwright-core';
import { defer, pathOf } from '../../support/index.js';

export async function launch(): Promise<Browser> {
  const browser = await chromium.launch({ executablePath: pathOf('chromium') });
  defer(() => browser.close());
  return browser;
}

/** The console in a browser, used by what a person sees: labels, roles and text. */
export class Tab {
  /** Uncaught errors, breaches of the content policy, and requests that leave the service. */
  readonly faults: string[] = [];

  private constructor(
    readonly page: Page,
    readonly root: string,
  ) {
    page.setDefaultTimeout(20_000);
    page.on('pageerror', (error) => this.faults.push(error.message));
    page.on('console', (line) => {
      if (/Content.Security.Policy|Trusted/i.test(line.text())) this.faults.push(line.text());
    });
    page.on('request', (request) => {
      if (!request.url().startsWith(root)) this.faults.push(request.url());
    });
  }

  static async open(browser: Browser, url: string, options?: BrowserContextOptions) {
    const tab = new Tab(await browser.newPage(options), url);
    await tab.go('');
    return tab;
  }

  async go(screen: string, query = {}) {
    await this.page.goto(`${this.root}/#/${screen}?${String(new URLSearchParams(query))}`);
  }

  sees(text: string | RegExp, within: Page | Locator = this.page) {
    return within.getByText(text).first().waitFor();
  }

  card(name: string) {
    return this.page.getByRole('region', { name, exact: true });
  }

  button(name: string, within: Page | Locator = this.page) {
    return within.getByRole('button', { name, exact: true });
  }

  /** Fills in the open dialog or form, and presses one of its buttons. */
  async submit(action: string, fields: Record<string, string> = {}) {
    const form = this.page.locator('form');
    for (const [label, text] of Object.entries(fields)) {
      await form.getByLabel(label, { exact: true }).fill(text);
    }
    await this.button(action, form).click();
  }

  async signIn(secret: string) {
    await this.submit('Sign in', { 'API key': secret });
    await this.button('Sign out').waitFor();
  }

  /** The cells of the screen's table. */
  rows(): Promise<string[][]> {
    return this.page
      .locator('table:not(.u-legend) tbody tr')
      .evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent)));
  }

  overflows(): Promise<boolean> {
    return this.page.evaluate('document.body.scrollWidth > document.body.clientWidth');
  }
}
