import type { FastifyAdapter } from '@nestjs/platform-fastify';

const ADAPTER_HOOKS = ['setOnRequestHook', 'setOnResponseHook', 'registerSecurityHook'];
const SERVER_HOOKS = new Set<unknown>(['onReady', 'onListen', 'onRegister', 'preClose', 'onClose']);

/** Calls `notify` when the application, or a plugin, adds a hook that sees our routes' requests. */
export function onRequestHookAdded(adapter: FastifyAdapter, notify: () => void): void {
  for (const method of ADAPTER_HOOKS) observe(adapter, method, notify);
  observe(adapter.getInstance(), 'addHook', (name, hook) => {
    // Nest always adds the hook that runs middleware, even when there is none.
    if (!SERVER_HOOKS.has(name) && (hook as { name?: string }).name !== 'runMiddie') notify();
  });
}

function observe(target: object, method: string, listener: (...args: unknown[]) => void): void {
  const original = Reflect.get(target, method) as (...args: unknown[]) => unknown;
  Reflect.set(target, method, function (this: object, ...args: unknown[]) {
    const result = original.apply(this, args);
    // An encapsulated plugin inherits the method, and its hooks reach only its own routes.
    if (this === target) listener(...args);
    return result;
  });
}
