/** What templates, shells and other tools' env files leave in a value, and how to say so. */
const LEFTOVERS: [sign: RegExp, complaint: string][] = [
  [/\s#|^#\s/, 'holds a comment: put it on a line of its own'],
  [/[\r\n]|\\[rn]$/, 'holds a line break: write the value on one line'],
  [
    /\$\{\w[^}]*\}|\$\(\w[^)]*\)|\{\{.+\}\}|(^|[:/@,])(\$[A-Z][A-Z\d_]+|%[A-Z_]{3,}%)($|[:/@,?])/,
    'holds a variable that was not expanded: write its value out',
  ],
  [/<[a-z][\w -]+>/i, 'holds a <placeholder>: write the real value in its place'],
  [
    /(^|[:/@,])(undefined|null|none)($|[/@,?]|:\d)/i,
    'holds "undefined", "null" or "none", as a missing variable leaves it: set that variable, or unset this one',
  ],
  [
    /^tcp:\/\//,
    'is a tcp:// address, as Kubernetes sets for a Service of that name: set it yourself, or set enableServiceLinks to false',
  ],
];

/** The value without the space and quotes around it, which `docker run --env-file` keeps. */
export function meantValue(raw: string): string {
  const text = raw
    .trim()
    .replace(/^(["'])((?:(?!\1).)*)\1(?:\s+#.*)?$/s, '$2')
    .trim();
  const [, complaint] = LEFTOVERS.find(([sign]) => sign.test(text)) ?? [];
  if (complaint) throw new Error(complaint);
  return text;
}
