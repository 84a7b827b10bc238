/** Input past one of these is refused before time or memory is spent on it. */
export const LIMITS = {
  /** Of a file. */
  bytes: 2 * 1024 * 1024,
  /** Of one manifest as JSON, which has to fit in a Temporal payload. */
  manifestBytes: 1024 * 1024,
  depth: 64,
  /** In one document. */
  aliases: 1000,
  /** Keys and values in a file, with aliases expanded. */
  values: 100_000,
} as const;
