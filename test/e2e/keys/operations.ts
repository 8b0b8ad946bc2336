import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { loadSync } from 'protobufjs';
import type { GrpcClient } from '../../support/grpc.js';
import type { HttpClient } from '../../support/index.js';

/** `code` is that of the refusal, if it is one. Of a batch, it is the last operation's. */
export type Answer = { code?: string; text: string };

/** A route or an RPC. Its input has the fields of the path, the query and the body side by side. */
export interface Operation {
  name: string;
  /** Those of a list's items too, as `operations.info_key`. */
  fields: string[];
  isRead: boolean;
  send(input: object, headers: Record<string, string>): Promise<Answer>;
}

const lastErrorOf = (body) => body?.results?.at(-1)?.error?.code;

function fieldsOf(schema, document, path = ''): string[] {
  if (schema.$ref) {
    return fieldsOf(document.components.schemas[schema.$ref.split('/').at(-1)], document, path);
  }
  const parts = schema.oneOf ?? schema.allOf ?? (schema.items && [schema.items]);
  if (parts) return parts.flatMap((part) => fieldsOf(part, document, path));
  if (!schema.properties) return [path];
  return Object.entries(schema.properties).flatMap(([name, each]) =>
    fieldsOf(each, document, path ? `${path}.${name}` : name),
  );
}

/** Every route of the OpenAPI document, and those `others` that it leaves out. */
export async function routesOf(http: HttpClient, others: string[] = []): Promise<Operation[]> {
  const document = (await http.get('/docs-json')).body;
  const documented = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  return [...new Set([...documented, ...others])].map((name) => {
    const [method, template] = name.split(' ');
    const { parameters = [], requestBody } = document.paths[template]?.[method.toLowerCase()] ?? {};
    const schema = requestBody?.content['application/json'].schema;
    const fields = [
      ...parameters.map((each) => each.name),
      ...(schema ? fieldsOf(schema, document) : []),
    ];

    async function send(input: object, headers: Record<string, string>) {
      const path = template.replace(/{(\w+)}/g, (_, field) =>
        encodeURIComponent(input[field] ?? 1),
      );
      const rest = Object.entries(input).filter(
        ([field, value]) => value !== undefined && !template.includes(`{${field}}`),
      );
      const pairs = rest.flatMap(([field, value]) => [value].flat().map((one) => [field, one]));
      const url =
        schema || pairs.length === 0 ? path : `${path}?${String(new URLSearchParams(pairs))}`;
      const response = await http.open(method, url, schema && Object.fromEntries(rest), headers);
      const type = response.headers['content-type'] ?? '';
      if (type.includes('event-stream')) {
        let events = '';
        for await (const chunk of response) if ((events += chunk).includes('data:')) break;
        return { text: events };
      }
      const answer = await text(response);
      const body = /[/+]json\b/.test(type) ? JSON.parse(answer) : undefined;
      const code = response.statusCode >= 400 ? (body?.code ?? 'unknown') : lastErrorOf(body);
      return { code, text: answer };
    }
    return { name, fields: [...new Set(fields)], isRead: method === 'GET', send };
  });
}

export function rpcsOf(grpc: GrpcClient): Operation[] {
  const root = loadSync('proto/numinfo/v1/numinfo.proto').resolveAll();
  const snakeCase = (name: string) =>
    name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  const fieldsIn = (type, at = '') =>
    type.fieldsArray.flatMap(({ name, resolvedType }) =>
      resolvedType?.fieldsArray ? fieldsIn(resolvedType, `${at}${name}.`) : snakeCase(at + name),
    );
  const services = Object.values(root.lookup('numinfo.v1')['nested']);
  const methods = services.flatMap((each) => each['methodsArray'] ?? []);

  return methods.map(({ name, resolvedRequestType, responseStream }) => {
    async function send(input: object, headers: Record<string, string>) {
      if (!responseStream) {
        const { body, message, trailers } = await grpc.call(name, input, headers);
        return { code: trailers.code ?? lastErrorOf(body), text: JSON.stringify([message, body]) };
      }
      const { call } = grpc.stream(name, input, headers);
      return once(call, 'data').then(
        ([first]) => (call.cancel(), { text: JSON.stringify(first) }),
        ({ details, metadata }) => ({ code: metadata.get('code')[0], text: details }),
      );
    }
    const isRead = /^(Get|Lookup|List|Rank|Sum|Watch|History|Series)/.test(name);
    return { name, fields: fieldsIn(resolvedRequestType), isRead, send };
  });
}
