import { STATUS_CODES, validateHeaderValue } from 'node:http';
import type { Answer } from './send.js';

let last = { second: 0, keepAliveMs: 0, text: '' };

/** The headers that Node would add, and the end of the head. */
function endOfHead(keepAliveMs: number): string {
  const second = Math.floor(Date.now() / 1000);
  if (second !== last.second || keepAliveMs !== last.keepAliveMs) {
    const connection = keepAliveMs
      ? ['Connection: keep-alive', `Keep-Alive: timeout=${Math.floor(keepAliveMs / 1000)}`]
      : ['Connection: close'];
    const lines = [`Date: ${new Date(second * 1000).toUTCString()}`, ...connection, '', ''];
    last = { second, keepAliveMs, text: lines.join('\r\n') };
  }
  return last.text;
}

/** An answer as HTTP/1.1. The connection stays open for `keepAliveMs`, or else ends with it. */
export function textOf({ status, headers, body = '' }: Answer, keepAliveMs = 0): string {
  let head = `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ''}\r\n`;
  for (const name in headers) {
    const value = headers[name] as string;
    validateHeaderValue(name, value);
    head += `${name}: ${value}\r\n`;
  }
  if (headers['content-length'] === undefined && status !== 204 && status !== 304) {
    head += `content-length: ${Buffer.byteLength(body)}\r\n`;
  }
  return head + endOfHead(keepAliveMs) + body.toString();
}
