import type { IncomingMessage, ServerResponse } from 'node:http';
import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { LRUCache } from 'lru-cache';
import type { Scope } from '../../config/index.js';
import {
  Bypass,
  jsonViewOf,
  parseBody,
  send,
  sendProblem,
  unescaped,
  idempotencyKeyOf,
} from '../../http/index.js';
import { NumInfoController } from '../num-info.controller.js';
import { NumInfoService } from '../num-info.service.js';
import { incrementBy } from '../write/commands.js';
import { conditionsOf } from '../write/headers.js';
import { BASE_PATH, writeResponse } from './write-response.js';

const PATH = new RegExp(`^${BASE_PATH}/key/([^/?#]+)/increment(?:\\?int64=(string))?$`);
const MAX_BODY_BYTES = 1024;

/** Takes plain increments ahead of Fastify and Nest, which would cost as much as all the rest. */
@Injectable()
export class IncrementShortcut implements OnApplicationBootstrap {
  /** Clients repeat a few bodies, so each is parsed and validated once. Keyed by its bytes. */
  private readonly bodies = new LRUCache<string, ReturnType<typeof incrementBy>>({
    max: 1000,
    memoMethod: (bytes) => incrementBy(parseBody(Buffer.from(bytes, 'latin1')) as object),
  });

  constructor(
    private readonly bypass: Bypass,
    private readonly counters: NumInfoService,
  ) {}

  onApplicationBootstrap(): void {
    const handler = Reflect.get(NumInfoController.prototype, 'increment');
    const scope = this.bypass.scopeOf(new ExecutionContextHost([{}], NumInfoController, handler));
    if (scope) this.bypass.add('POST', (request, response) => this.take(request, response, scope));
  }

  private take(request: IncomingMessage, response: ServerResponse, scope: Scope): boolean {
    const { url = '', headers } = request;
    const [, escapedKey, int64] = PATH.exec(url) ?? [];
    const key = escapedKey && unescaped(escapedKey);
    const small =
      !headers['transfer-encoding'] && Number(headers['content-length'] ?? 0) <= MAX_BODY_BYTES;
    if (!key || !small || !this.bypass.admit(request, scope)) return false;

    let bytes = '';
    const answer = async () => {
      try {
        const command = this.bodies.memo(bytes)(key, conditionsOf(headers));
        const outcome = await this.counters.execute(command, idempotencyKeyOf(headers));
        send(response, writeResponse(command, outcome, jsonViewOf({ query: { int64 } }), request));
      } catch (error) {
        sendProblem(request, response, error);
      }
    };
    request.on('data', (chunk: Buffer) => (bytes += chunk.toString('latin1')));
    request.on('end', () => void answer());
    return true;
  }
}
