export * from './access.js';
export * from './access.module.js';
export * from './guest.js';
export * from './route-scope.js';
export { FORWARDING_HEADERS, type Credentials, type Sender } from './sender.js';
