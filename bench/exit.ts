import { reasonOf } from '../model/runtime/text';

/** Sets the process's exit code to the one that a program gives, or to 1 if it throws. */
export async function exitWith(code: Promise<number>): Promise<void> {
  process.exitCode = await code.catch((error: unknown) => {
    console.error(reasonOf(error));
    return 1;
  });
}
