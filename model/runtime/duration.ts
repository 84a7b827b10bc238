export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

const UNITS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: SECOND, m: MINUTE, h: HOUR };
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;

/** Reads a Go duration such as `1h30m` or `1.5s` as milliseconds. Anything else gives `undefined`. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0;
  let total = 0;
  let read = 0;
  for (const [term, amount, unit = ''] of unsigned.matchAll(TERM)) {
    total += Number(amount) * (UNITS[unit] ?? NaN);
    read += term.length;
  }
  if (read === 0 || read < unsigned.length || !Number.isFinite(total)) return undefined;
  return Math.round(text.startsWith('-') ? -total : total);
}

/** Writes a duration for people, in its two largest units: `4m12s`, `3h`, `250ms`. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < SECOND) return `${Math.ceil(ms)}ms`;
  const seconds = Math.max(0, Math.round(ms / SECOND));
  const pair = (large: number, unit: string, small: number, smallUnit: string) =>
    `${Math.floor(large)}${unit}${small >= 1 ? `${Math.floor(small)}${smallUnit}` : ''}`;
  if (seconds >= 3600) return pair(seconds / 3600, 'h', (seconds % 3600) / 60, 'm');
  if (seconds >= 60) return pair(seconds / 60, 'm', seconds % 60, 's');
  return `${seconds}s`;
}

/** Writes a duration of whole seconds so that it reads back as the same: `1h30m5s`. */
export function formatExactly(ms: number): string {
  const parts = { h: Math.floor(ms / HOUR), m: Math.floor((ms % HOUR) / MINUTE), s: (ms % MINUTE) / SECOND };
  return (
    Object.entries(parts).reduce((text, [unit, amount]) => (amount > 0 ? `${text}${amount}${unit}` : text), '') || '0s'
  );
}
