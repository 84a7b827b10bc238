/** `1 node`, `3 nodes`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** Names the first few, in order: `a, b and 4 more`. */
export function some(names: readonly string[], shown = 3): string {
  const sorted = [...names].sort();
  const parts = sorted.length > shown ? [...sorted.slice(0, shown), `${sorted.length - shown} more`] : sorted;
  return parts.length > 1 ? `${parts.slice(0, -1).join(', ')} and ${parts.at(-1) ?? ''}` : parts.join('');
}

export function truncate(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** Makes text show as itself in Markdown, also inside a table cell. */
export function escapeMarkdown(text: string): string {
  return text.replace(/[\\`*_[\]<>|~&#!]/g, '\\$&').replace(/\s+/g, ' ');
}

/** The message of the innermost cause: Temporal wraps an activity's error in one that says only that it failed. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.name === 'ActivityFailure' && error.cause ? reasonOf(error.cause) : error.message;
}
