import type { INestApplication } from '@nestjs/common';
import { DocumentBuilder, SwaggerModule, type OpenAPIObject } from '@nestjs/swagger';
import { VERSION } from '../config/index.js';

const INTRODUCTION = `Named 64-bit counters that are never stale and never lose a write.

To try it, open a route and press **Execute**: first **Create a counter**, then **Increment**, then **Read by key**. The examples fit together.

If the service has \`API_KEYS\`, press **Authorize** and give a secret (the part after the colon).`;

/** `LocksController.release` gives `locksRelease`, which generated clients use as a name. */
function operationIdFactory(controller: string, method: string): string {
  const resource = controller.replace(/Controller$/, '').replace(/^./, (a) => a.toLowerCase());
  return resource + method.replace(/^./, (a) => a.toUpperCase());
}

export function openApiDocument(app: INestApplication): OpenAPIObject {
  const base = new DocumentBuilder()
    .setTitle('NumInfo')
    .setDescription(INTRODUCTION)
    .setVersion(VERSION)
    .setLicense('MIT', 'https://opensource.org/license/mit')
    .addServer('/')
    .addTag('Counters', 'Durable 64-bit counters, read through the cache.')
    .addTag('Locks', 'Expiring locks with fencing numbers.')
    .addTag('Limits', 'Named rate limits, shared by all instances.')
    .addTag('Tallies', 'Expiring counters that live in Redis alone.')
    .addTag('Operations', 'Health, metrics and administration.')
    .addBearerAuth({ type: 'http', scheme: 'bearer', bearerFormat: 'API key' })
    .build();
  return SwaggerModule.createDocument(app, base, { operationIdFactory });
}

export function serveSwagger(app: INestApplication): void {
  SwaggerModule.setup('docs', app, () => openApiDocument(app), {
    customSiteTitle: 'NumInfo',
    raw: ['json'],
    swaggerOptions: { tryItOutEnabled: true, displayRequestDuration: true, validatorUrl: null },
  });
}
