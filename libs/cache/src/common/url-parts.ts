import { readFileSync } from 'node:fs';
import type { Address, Tls } from './options.js';

export const addressOf = (url: URL, port: number): Address => ({
  host: url.hostname.replace(/^\[|\]$/g, ''),
  port: Number(url.port || port),
});

export const addressText = ({ host, port }: Address) =>
  `${host.includes(':') ? `[${host}]` : host}:${port}`;

export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new Error('holds a stray %; write it as %25');
  }
}

/** Each client spells a name its own way: ssl-mode, ssl_mode, sslMode. */
const plain = (word: string) => word.toLowerCase().replace(/[-_\s]/g, '');

const TLS_ON =
  /^(true|1|required?|preferred|verify(ca|identity|full)|strict|certrequired|\{"?rejectunauthorized"?:true\})$/;
const TLS_OFF = /^(false|0|disabled?)$/;

/** A URL's query. An unknown parameter is refused: it may ask for TLS, which would go unmet. */
export class Parameters {
  private readonly entries: [name: string, value: string][];

  constructor(url: URL, known: string[]) {
    // In a password, + is no space.
    const query = new URLSearchParams(url.search.replaceAll('+', '%2B'));
    this.entries = [...query].map(([name, value]) => [plain(name), value]);
    if (this.entries.some(([name]) => !known.map(plain).includes(name))) {
      throw new Error(`takes only the parameters ${known.join(', ')}`);
    }
  }

  /** The value given under any of these names. */
  get(...names: string[]): string | undefined {
    return names.flatMap((name) => this.all(name))[0];
  }

  is(name: string, value: string): boolean {
    return plain(this.get(name) ?? '') === plain(value);
  }

  flag(name: string): boolean | undefined {
    if (this.get(name) === undefined) return undefined;
    if (this.is(name, 'true') || this.is(name, 'false')) return this.is(name, 'true');
    throw new Error(`takes ${name}=true or ${name}=false`);
  }

  /** TLS is on if ssl_ca or any of the switches asks for it, and it is always verified. */
  tls(switches: string[]): Tls | undefined {
    const asked = switches.flatMap((name) =>
      this.all(name).map((value) => {
        if (TLS_ON.test(plain(value))) return true;
        if (TLS_OFF.test(plain(value))) return false;
        throw new Error(
          `has an unknown value for ${name}, or one that would skip verification: write ssl=true, or name the server's authority in ssl_ca=/path/ca.pem`,
        );
      }),
    );
    const ca = this.get('ssl_ca');
    if (ca) return { ca: readFileSync(ca, 'utf8') };
    if (ca === '') throw new Error('takes the path of a file in ssl_ca');
    return asked.includes(true) ? {} : undefined;
  }

  private all(name: string): string[] {
    return this.entries.filter(([each]) => each === plain(name)).map(([, value]) => value);
  }
}
