/** Receives one line of text for each step that may take a while. */
export type OnProgress = (message: string) => void;

const REMINDER_MS = 10_000;

/** Announces a step, and repeats the announcement for as long as the step lasts. */
export async function withProgress<T>(message: string, onProgress: OnProgress, step: () => Promise<T>): Promise<T> {
  const started = Date.now();
  onProgress(message);
  const timer = setInterval(
    () => onProgress(`${message} (${Math.round((Date.now() - started) / 1000)}s)`),
    REMINDER_MS,
  );
  try {
    return await step();
  } finally {
    clearInterval(timer);
  }
}
