import { EventEmitter, once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { defer } from './cleanup.js';
import { freePort, LOOPBACK } from './ports.js';

const OPENING_CHARS = 4096;

/** Matches the COMMIT of a write, which travels with its log entry, and not that of a heartbeat. */
export const COMMIT = /INTO change_log.*COMMIT/s;

/** Traffic that is being held back. */
interface Gate {
  /** Resolves once the gate holds something. */
  reached: Promise<unknown>;
  release(): void;
}

/** One direction of a connection. It keeps its order when held, its closing included. */
class Flow extends EventEmitter {
  private held?: (() => void)[];
  lossy = false;

  constructor(from: Socket, to: Socket, inspect?: (text: string) => void) {
    super();
    from.setNoDelay().on('error', () => undefined);
    from.on('data', (chunk: Buffer) => {
      inspect?.(chunk.toString('latin1'));
      this.emit('data');
      this.pass(() => to.write(chunk));
    });
    from.on('close', () => {
      this.pass(() => to.end());
    });
  }

  hold(): void {
    this.held ??= [];
  }

  release(): void {
    const steps = this.held ?? [];
    this.held = undefined;
    for (const step of steps) step();
  }

  private pass(step: () => void): void {
    if (this.lossy) return;
    if (this.held) this.held.push(step);
    else step();
  }
}

interface Link {
  requests: Flow;
  replies: Flow;
  /** The first bytes that the client sent. */
  opening: string;
  destroy(): void;
}

/** A TCP proxy that misbehaves on demand. Patterns are matched against what clients send. */
export class TcpProxy {
  private readonly links = new Set<Link>();
  private readonly traps = new Map<RegExp, (link: Link) => void>();
  /** What the present fault does to each connection, old or new. */
  private fault?: (link: Link) => void;

  constructor(
    /** The target's URL, with the proxy's port. */
    readonly url: string,
    private targetPort: number,
  ) {}

  /** Closes every connection, and each new one, until `restore`. */
  cut(): void {
    this.impose((link) => {
      link.destroy();
    });
  }

  /** Silently loses traffic until `restore`: all, or that of connections that opened with `pattern`. */
  blackHole(pattern = /^/): void {
    this.impose((link) => {
      if (pattern.test(link.opening)) link.requests.lossy = link.replies.lossy = true;
    });
  }

  /** Delays all traffic until `restore`. */
  hold(): void {
    this.impose((link) => {
      link.requests.hold();
      link.replies.hold();
    });
  }

  /** Ends every fault. Held traffic goes on; a connection that lost bytes is closed. */
  restore(): void {
    this.fault = undefined;
    this.traps.clear();
    for (const link of this.links) {
      if (link.requests.lossy) link.destroy();
      link.requests.release();
      link.replies.release();
    }
  }

  /** Sends new connections to another port, and leaves the open ones alone. */
  redirectNew(targetPort: number): void {
    this.targetPort = targetPort;
  }

  /** Closes every connection, and sends new ones to another port. */
  redirect(targetPort: number): void {
    this.redirectNew(targetPort);
    for (const link of this.links) link.destroy();
  }

  /** Holds the next request that matches, before the server sees it. */
  holdRequest(pattern: RegExp): Gate {
    return this.gate(pattern, (link) => link.requests);
  }

  /** Holds every request that matches, until `restore`. */
  holdEvery(pattern: RegExp): void {
    this.traps.set(new RegExp(pattern), (link) => {
      link.requests.hold();
      this.holdEvery(pattern);
    });
  }

  /** Lets the next request that matches through, and holds its reply. */
  holdReply(pattern: RegExp): Gate {
    return this.gate(pattern, (link) => link.replies);
  }

  /** Lets the next request that matches through, and closes the connection in place of its reply. */
  dropReply(pattern = /^/): Promise<void> {
    return new Promise((resolve) => {
      this.traps.set(new RegExp(pattern), (link) => {
        link.replies.once('data', () => {
          link.destroy();
          resolve();
        });
      });
    });
  }

  accept(client: Socket): void {
    const server = connect(this.targetPort, LOOPBACK);
    const link: Link = {
      requests: new Flow(client, server, (text) => {
        this.inspect(link, text);
      }),
      replies: new Flow(server, client),
      opening: '',
      destroy: () => {
        client.destroy();
        server.destroy();
        this.links.delete(link);
      },
    };
    for (const socket of [client, server]) {
      socket.on('close', () => client.closed && server.closed && this.links.delete(link));
    }
    this.links.add(link);
    this.fault?.(link);
  }

  private impose(fault: (link: Link) => void): void {
    this.fault = fault;
    this.links.forEach(fault);
  }

  private inspect(link: Link, text: string): void {
    if (link.opening.length < OPENING_CHARS) link.opening += text;
    this.fault?.(link);
    for (const [pattern, spring] of this.traps) {
      if (!pattern.test(text)) continue;
      this.traps.delete(pattern);
      spring(link);
      return;
    }
  }

  private gate(pattern: RegExp, flowOf: (link: Link) => Flow): Gate {
    const trap = new RegExp(pattern);
    let flow: Flow | undefined;
    const reached = new Promise((resolve) => {
      this.traps.set(trap, (link) => {
        flow = flowOf(link);
        flow.hold();
        flow.once('data', resolve);
      });
    });
    const release = () => {
      this.traps.delete(trap);
      flow?.release();
    };
    return { reached, release };
  }
}

/** Puts a proxy in front of the loopback server at a mysql://, redis:// or http:// URL. */
export async function startProxy(targetUrl: string): Promise<TcpProxy> {
  const targetPort = Number(new URL(targetUrl).port);
  const port = await freePort();
  const proxy = new TcpProxy(targetUrl.replace(`:${targetPort}`, `:${port}`), targetPort);
  const server = createServer((client) => {
    proxy.accept(client);
  });
  await once(server.listen(port, LOOPBACK), 'listening');
  defer(() => {
    proxy.cut();
    server.close();
  });
  return proxy;
}
