import { MethodNotAllowedException } from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';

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
