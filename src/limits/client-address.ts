import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import proxyAddr from '@fastify/proxy-addr';
import { Injectable } from '@nestjs/common';
import ipaddr from 'ipaddr.js';
import type { Sender } from '../access/index.js';
import { Settings } from '../config/index.js';

/** Says who a request is from, as limits count it: an IPv4 address or an IPv6 /64. */
@Injectable()
export class ClientAddress {
  constructor(private readonly settings: Settings) {}

  of({ socket, headers }: Sender): string {
    return this.behind(socket.remoteAddress ?? '', headers['x-forwarded-for']?.toString());
  }

  /** Any address may carry a port. */
  behind(peer: string, forwardedFor?: string): string {
    const { trustProxy } = this.settings;
    if (!trustProxy || !forwardedFor) return networkOf(peer);
    const hops = { socket: { remoteAddress: peer }, headers: { 'x-forwarded-for': forwardedFor } };
    const trusted = (address: string, hop: number) => trustProxy(withoutPort(address), hop);
    return networkOf(proxyAddr(hops as unknown as IncomingMessage, trusted));
  }
}

/** gRPC and some proxies add the port, which changes with every connection. */
const withoutPort = (address: string) =>
  isIP(address) ? address : address.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');

/** One IPv6 subscriber holds a whole /64. All that is no address shares one name. */
function networkOf(text: string): string {
  const bare = withoutPort(text);
  if (!ipaddr.isValid(bare)) return 'unknown';
  const address = ipaddr.process(bare);
  if (!(address instanceof ipaddr.IPv6)) return address.toString();
  return `${new ipaddr.IPv6([...address.parts.slice(0, 4), 0, 0, 0, 0]).toString()}/64`;
}
