export * from './access.guard.js';
export * from './metadata.js';
export * from './replies.js';
export { COUNTER_SERVICE, encodeReply } from './protos.js';
export * from './server.js';
