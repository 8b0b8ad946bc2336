import type { INestApplication } from '@nestjs/common';
import { DocumentBuilder, SwaggerModule, type OpenAPIObject } from '@nestjs/swagger';
import { VERSION } from '../config/index.js';
import * as page from './swagger-page.js';

const INTRODUCTION = `Named 64-bit counters that are never stale and never lose a write.

To try it, open a route and press **Execute**: first **Create a counter**, then **Increment**, then **Read by key**. The examples fit together.

If the service has \`API_KEYS\`, press **Authorize** and give a secret.

This page shows every digit. In your own JavaScript, \`JSON.parse\` rounds numbers past 2^53, so ask for \`int64=string\`.`;

/**
 * Hides what misleads or buries the answer: padlocks that show public routes as the locked ones,
 * menus of one choice, and the same error body ten times over.
 */
const STYLE = `
  .topbar, .schemes-server-container, .authorization__btn, .response-controls, .response-col_links,
  .response:not([data-code^="2"]) .model-example { display: none !important }
  .swagger-ui textarea.body-param__text { min-height: 160px }
  @media (width < 640px) {
    .swagger-ui .wrapper, .swagger-ui .table-container, .swagger-ui .responses-inner { padding-inline: 8px }
    .swagger-ui .opblock-body table { table-layout: fixed }
    .swagger-ui .opblock-body :is(th, td):first-child { width: 30% }
    .swagger-ui .opblock-body td { min-width: 0; overflow-wrap: anywhere }
    .swagger-ui .opblock-body select { min-width: 0; max-width: 100% }
  }`;

/** Nest's template has no place for a tag in the head. */
const ADD_VIEWPORT = `document.head.insertAdjacentHTML('beforeend', '<meta name="viewport" content="width=device-width, initial-scale=1">')`;

const ABOUT_KEYS =
  'Enter the secret alone, without `Bearer`: what follows `admin:`, `write:` or `read:` in `API_KEYS`, or the `secret` from **Make an API key**. It is kept until this tab is closed. A service without `API_KEYS` needs none.';

/** `LocksController.release` gives `locksRelease`, which generated clients use as a name. */
function operationIdFactory(controller: string, method: string): string {
  const resource = controller.replace(/Controller$/, '').replace(/^./, (a) => a.toLowerCase());
  return resource + method.replace(/^./, (a) => a.toUpperCase());
}

type Parameter = Record<'in' | 'name', string>;

/** What a route is about comes first, and what all routes share comes last. */
const placeOf = (parameter: Parameter) =>
  parameter.name === 'int64' ? 3 : ['path', 'query', 'header'].indexOf(parameter.in);

function openApiDocument(app: INestApplication): OpenAPIObject {
  const base = new DocumentBuilder()
    .setTitle('NumInfo')
    .setDescription(INTRODUCTION)
    .setVersion(VERSION)
    .setLicense('MIT', 'https://opensource.org/license/mit')
    // Relative to the document, so that it is right under any prefix that a proxy has removed.
    .addServer('.')
    .addTag('Counters', 'Durable 64-bit counters, read through the cache.')
    .addTag('History', 'Every change under a rule with `history_days`, and its sums by time.')
    .addTag('Rules', 'Bounds, expiry and history for every counter under a prefix.')
    .addTag('Locks', 'Expiring locks with fencing numbers.')
    .addTag('Limits', 'Named rate limits, shared by all instances.')
    .addTag('Tallies', 'Expiring counters that live in Redis alone.')
    .addTag('Keys', 'API keys for teams, each with a scope and, if you like, prefixes.')
    .addTag('Operations', 'Health, metrics and administration.')
    .addBearerAuth({
      type: 'http',
      scheme: 'bearer',
      bearerFormat: 'API key',
      description: ABOUT_KEYS,
    })
    .build();
  const document = SwaggerModule.createDocument(app, base, { operationIdFactory });
  for (const path of Object.values(document.paths)) {
    for (const { parameters } of Object.values(path) as { parameters?: Parameter[] }[]) {
      parameters?.sort((a, b) => placeOf(a) - placeOf(b));
    }
  }
  return document;
}

export function serveSwagger(app: INestApplication): void {
  SwaggerModule.setup('docs', app, () => openApiDocument(app), {
    customSiteTitle: 'NumInfo',
    raw: ['json'],
    customCss: STYLE,
    customJsStr: ADD_VIEWPORT,
    swaggerOptions: {
      tryItOutEnabled: true,
      displayRequestDuration: true,
      defaultModelsExpandDepth: 0,
      operationsSorter: page.operationsSorter,
      onComplete: page.onComplete,
      requestInterceptor: page.requestInterceptor,
      plugins: [page.keyKeeper, page.exactAnswers],
      validatorUrl: null,
    },
  });
}
