import type { IncomingMessage } from 'node:http';
import { MethodNotAllowedException } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { invalid } from '#cache';

export const BAD_URL = invalid(
  'url',
  'must be percent-encoded UTF-8: write % as %25, a space as %20 and é as %C3%A9',
);

const ESCAPE = /%[\da-f]{2}/i;

/** Undefined unless the text is percent-encoded UTF-8. */
export function unescaped(text: string): string | undefined {
  try {
    return text.includes('%') ? decodeURIComponent(text) : text;
  } catch {
    return undefined;
  }
}

/** Fastify leaves a value that it cannot decode as it is, so `a%20100%` would name another key. */
export function hasBrokenQuery({ url = '' }: IncomingMessage): boolean {
  const start = url.indexOf('?');
  if (start < 0) return false;
  const parts = url.slice(start).split('&');
  return parts.some((part) => ESCAPE.test(part) && unescaped(part) === undefined);
}

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'];

/** The methods of the routes that fit the URL best: `/sum` is not an `/:id`. */
function methodsAt({ server, url }: FastifyRequest): string[] {
  const fits = METHODS.flatMap((method) => {
    const route = server.findRoute({ method, url }) as { params: Record<string, string> } | null;
    if (!route || '*' in route.params) return [];
    const values = Object.values(route.params);
    return values.includes('') ? [] : { method, parameters: values.length };
  });
  const fewest = Math.min(...fits.map(({ parameters }) => parameters));
  return fits.filter(({ parameters }) => parameters === fewest).map(({ method }) => method);
}

/** Throws a 405 if the path exists, but only for other methods. */
export function refuseWrongMethod(request: FastifyRequest, reply: FastifyReply): void {
  const methods = methodsAt(request);
  if (methods.length === 0 || methods.includes(request.method)) return;
  const allow = methods.join(', ');
  void reply.header('allow', allow);
  throw new MethodNotAllowedException(`This path takes ${allow}, not ${request.method}.`);
}
