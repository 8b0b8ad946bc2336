import { STATUS_CODES, validateHeaderValue } from 'node:http';
import type { Answer } from './send.js';

let clock = { second: 0, text: '' };

function date(): string {
  const second = Math.floor(Date.now() / 1000);
  if (second !== clock.second) clock = { second, text: new Date(second * 1000).toUTCString() };
  return clock.text;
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
  const connection = keepAliveMs
    ? `keep-alive\r\nKeep-Alive: timeout=${Math.floor(keepAliveMs / 1000)}`
    : 'close';
  return `${head}Date: ${date()}\r\nConnection: ${connection}\r\n\r\n${body.toString()}`;
}
