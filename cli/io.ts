import { createInterface } from 'node:readline/promises';
import { Terminal } from './output/terminal';
import { clean } from './output/text';

/** All that a command takes from its process. */
export interface Io {
  out: Terminal;
  err: Terminal;
  env: NodeJS.ProcessEnv;
  stdin: AsyncIterable<Buffer>;
  /** Puts a yes-or-no question. Unset where there is no person to ask. */
  ask?: (question: string) => Promise<boolean>;
}

export function processIo(): Io {
  return {
    out: new Terminal(process.stdout),
    err: new Terminal(process.stderr),
    env: process.env,
    stdin: { [Symbol.asyncIterator]: () => process.stdin[Symbol.asyncIterator]() as AsyncIterator<Buffer> },
    ask: process.stderr.isTTY && process.stdin.isTTY ? ask : undefined,
  };
}

/** Ctrl-C and the end of input both mean no. */
async function ask(question: string): Promise<boolean> {
  const reader = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) => reader.once('close', () => resolve(undefined)));
  const answer = await Promise.race([reader.question(`${clean(question)} [y/N] `).catch(() => undefined), closed]);
  reader.close();
  if (answer === undefined) process.stderr.write('\n');
  return /^y(es)?$/i.test(answer?.trim() ?? '');
}

/** Runs `work` with SIGINT and SIGTERM turned into an abort signal. A second one ends the process as usual. */
export async function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const interrupt = () => controller.abort();
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    return await work(controller.signal);
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
  }
}

export function aborted(signal: AbortSignal): Promise<undefined> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(undefined);
    signal.addEventListener('abort', () => resolve(undefined), { once: true });
  });
}
