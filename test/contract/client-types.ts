// The types of @numinfo/client, made from docs/openapi.json.
import { readFileSync } from 'node:fs';
import openapiTS, { astToString } from 'openapi-typescript';
import ts from 'typescript';
import { BIGINT_FIELDS } from '../../libs/client/src/json.js';

export const CLIENT_TYPES = 'libs/client/src/openapi.ts';

/** Only ever sent, so the client need not look for them in answers. */
const INPUTS = ['if_num', 'amounts'];

const BIGINT = ts.factory.createKeywordTypeNode(ts.SyntaxKind.BigIntKeyword);
const NULL = ts.factory.createLiteralTypeNode(ts.factory.createNull());

function markBigints(name, schema) {
  const integer = schema?.items ?? schema;
  if (integer?.type !== 'integer' || name === 'id') return schema;
  if (BIGINT_FIELDS.has(name) || INPUTS.includes(name)) integer.format = 'bigint';
  if (integer.format === 'int64') throw new Error(`Add ${name} to the client's BIGINT_FIELDS.`);
  return schema;
}

export async function clientTypes(): Promise<string> {
  const document = JSON.parse(readFileSync('docs/openapi.json', 'utf8'), (name, value) =>
    name === 'properties'
      ? Object.fromEntries(Object.entries(value).map(([n, each]) => [n, markBigints(n, each)]))
      : value,
  );
  // The client needs no more of a route than its query.
  for (const operation of Object.values(document.paths).flatMap(Object.values)) {
    operation.parameters = operation.parameters?.filter((each) => each.in === 'query');
    operation.responses = {};
    delete operation.requestBody;
  }
  const nodes = await openapiTS(document, {
    defaultNonNullable: false,
    transform({ format, nullable }) {
      if (format !== 'bigint') return undefined;
      return nullable ? ts.factory.createUnionTypeNode([BIGINT, NULL]) : BIGINT;
    },
  });
  const used = nodes.filter((node) => ['components', 'operations'].includes(node.name?.text));
  return `// Generated from docs/openapi.json by \`npm run openapi\`.\n${astToString(used)}`;
}
