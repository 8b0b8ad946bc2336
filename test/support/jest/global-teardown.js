export default function globalTeardown() {
  return globalThis.stopSharedServers();
}
