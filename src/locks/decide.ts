export interface Holding {
  /** The digest of the holder's token. */
  holder: string;
  /** In ms, by the database's clock. */
  expires_at: number;
}

export interface LockRequest {
  action: 'acquire' | 'extend' | 'release';
  name: string;
  holder: string;
  ttlMs: number;
}

export interface Decision {
  accepted: boolean;
  /** How long the lock stays held afterwards, by anyone. */
  heldMs: number;
}

/** Applies one request to the holdings, which hold no expired lock. */
export function decide(
  holdings: Map<string, Holding>,
  request: LockRequest,
  now: number,
): Decision {
  const { action, name, holder, ttlMs } = request;
  const current = holdings.get(name);
  const accepted = action === 'acquire' ? !current : current?.holder === holder;
  if (accepted && action === 'release') {
    holdings.delete(name);
  } else if (accepted) {
    // Never shorter: a delayed extension must not undercut a later one that the holder relies on.
    holdings.set(name, { holder, expires_at: Math.max(now + ttlMs, current?.expires_at ?? 0) });
  }
  return { accepted, heldMs: (holdings.get(name)?.expires_at ?? now) - now };
}
