const SUFFIXES: Record<string, number> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
};

/** One of Kubernetes' quantities, such as `500m` or `2Gi`, as a number. */
export const quantity = (text = '0') => parseFloat(text) * (SUFFIXES[/[a-z]*$/i.exec(text)?.[0] ?? ''] ?? 1);
