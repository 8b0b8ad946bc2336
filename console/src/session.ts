import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { NumInfo, NumInfoError, type Schemas } from '../../libs/client/src/index.js';

export { NumInfoError };
export type * from '../../libs/client/src/index.js';

/** Where the service is, under whatever prefix a proxy has given it. */
export const ROOT = new URL('..', import.meta.url);

/** Swagger UI keeps its key under the same name, so one sign-in serves both. */
const KEY_ITEM = `numinfo key for ${ROOT.pathname}`;

export const savedKey = {
  get: () => sessionStorage.getItem(KEY_ITEM) ?? '',
  set: (secret: string) => sessionStorage.setItem(KEY_ITEM, secret),
};

/** `onStatus` hears of every attempt, with 0 where nothing answered. */
export function connect(apiKey: string, onStatus?: (status: number) => void): NumInfo {
  return new NumInfo({
    url: ROOT,
    apiKey,
    deadlineMs: 12_000,
    async fetch(url, init) {
      try {
        const response = await fetch(url, init);
        onStatus?.(response.status);
        return response;
      } catch (error) {
        if (!init.signal?.aborted) onStatus?.(0);
        throw error;
      }
    },
  });
}

export interface Session {
  api: NumInfo;
  me: Schemas['CurrentKey'];
}

export const SessionContext = createContext<Session | undefined>(undefined);

export const useSession = () => useContext(SessionContext) as Session;

export const hasCode = (error: unknown, code: string): error is NumInfoError =>
  error instanceof NumInfoError && error.code === code;
