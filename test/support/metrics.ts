import type { Instance } from './instance.js';

/** Each sample of /metrics, by its name and labels as written: `numinfo_reads_total{level="redis"}`. */
export async function metricsOf({ http }: Pick<Instance, 'http'>): Promise<Record<string, number>> {
  const { text } = await http.get('/metrics');
  const samples = text.matchAll(/^([a-z].*) (\S+)$/gm);
  return Object.fromEntries([...samples].map(([, name, value]) => [name, Number(value)]));
}
