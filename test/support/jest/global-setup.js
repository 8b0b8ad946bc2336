import { tsImport } from 'tsx/esm/api';

export default async function globalSetup() {
  // Jest loads this file outside its own module resolution, which maps `.js` imports to `.ts`.
  const { startSharedServers } = await tsImport('./shared-servers.ts', import.meta.url);
  globalThis.stopSharedServers = await startSharedServers();
}
