import { useEffect, useState } from 'preact/hooks';

/** Screens live in the fragment, so the service and any proxy need only the one path. */
export function linkTo(screen: string, query: Record<string, string> = {}): string {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return given.size > 0 ? `#/${screen}?${given.toString()}` : `#/${screen}`;
}

export function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  const [, screen = '', query] = /^#\/([^?]*)(.*)/.exec(hash) ?? [];
  return { screen, query: new URLSearchParams(query) };
}
