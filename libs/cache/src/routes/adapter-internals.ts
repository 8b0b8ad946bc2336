// All that touches what Express and Fastify keep private. What it does not recognise, it leaves alone.

type Settings = { get(name: string): unknown };

export interface Response {
  statusCode: number;
  header(name: string, value: string): unknown;
  getHeader(name: string): unknown;
  getHeaders(): object;
  /** Express's. */
  app?: Settings;
  json?: object;
  /** Fastify's. */
  serialize?(value: unknown): unknown;
  request?: object;
}

const JSON_SETTINGS = ['json replacer', 'json spaces', 'json escape'];
const symbols = new Map<string, symbol | undefined>();

function hidden(object: object, description: string): unknown {
  if (!symbols.has(description)) {
    symbols.set(
      description,
      Object.getOwnPropertySymbols(object).find((it) => it.description === description),
    );
  }
  const symbol = symbols.get(description);
  return symbol && Reflect.get(object, symbol);
}

/** Whether nothing of the application's would see a value on its way to this response. */
export function sendsAsItIs(response: Response): boolean {
  const { app, json, request } = response;
  if (response.getHeader('content-type') !== undefined) return false;
  if (app) {
    const isStock = !Object.hasOwn(response, 'json') && (json as { name?: string }).name === 'json';
    return isStock && !JSON_SETTINGS.some((name) => app.get(name));
  }
  const route =
    request && (hidden(request, 'fastify.context') as { preSerialization?: unknown } | undefined);
  return route?.preSerialization === null && hidden(response, 'fastify.reply.serializer') === null;
}
