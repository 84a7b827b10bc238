import { CommanderError } from 'commander';
import { adviceFor, EXIT, exitCodeOf } from './exit';
import { connectionFlags } from './flags';
import { type Io, processIo } from './io';
import { buildProgram } from './program';

/** Runs one command line and gives its exit code. */
export async function run(args: readonly string[], io: Io = processIo()): Promise<number> {
  let code: number = EXIT.done;
  try {
    await buildProgram({ io, finish: (result) => (code = result) }).parseAsync(commandFirst(args), { from: 'user' });
    return code;
  } catch (thrown) {
    const error = thrown instanceof Error ? thrown : new Error(String(thrown));
    if (error instanceof CommanderError && error.exitCode === 0) return EXIT.done;
    if (error instanceof CommanderError) {
      // Commander has already said what is wrong.
      if (args.includes('--json')) io.out.json({ error: { name: 'UsageError', message: error.message } });
      return EXIT.badInput;
    }
    const problems = 'problems' in error ? error.problems : undefined;
    if (args.includes('--json')) io.out.json({ error: { name: error.name, message: error.message, problems } });
    report(error, io);
    return exitCodeOf(error);
  }
}

/** The flags that commands share may also stand before the command's name, as with kubectl. */
function commandFirst(args: readonly string[]): readonly string[] {
  const withValue = connectionFlags().map((flag) => flag.long);
  let at = 0;
  for (let arg = args[0]; arg !== undefined; arg = args[at]) {
    if (withValue.includes(arg)) at += 2;
    else if (arg === '--json' || withValue.includes(arg.split('=')[0])) at += 1;
    else {
      const end = at + (arg === 'schedule' ? 2 : 1);
      return [...args.slice(at, end), ...args.slice(0, at), ...args.slice(end)];
    }
  }
  return [];
}

function report(error: Error, { err }: Io): void {
  const [first = '', ...rest] = error.message.split('\n');
  const page = err.page().add([['red', 'error: '], first]);
  for (const line of rest) page.add(line.trimStart(), { indent: 2 });
  const advice = adviceFor(error);
  err.print(advice ? page.add([['dim', advice]], { hang: 0 }) : page);
}
