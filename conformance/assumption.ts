import { SWITCHES } from '../sandbox/aws/switches';
import type { Scratch } from './scratch';

/** A question about AWS, and how to find the answer. */
export interface Assumption {
  name: string;
  /** The answers under which the product is tested. */
  assumed: readonly string[];
  /** Returns the answer that AWS gave. It throws `NotTried` if it cannot find out. */
  trial: (scratch: Scratch) => Promise<string>;
}

export class NotTried extends Error {}

/** A question that the simulator has a switch for. Its trial answers in the switch's words. */
export function open(name: keyof typeof SWITCHES, trial: Assumption['trial']): Assumption {
  return { name, assumed: SWITCHES[name], trial };
}

/** For a question that cannot be put to AWS safely, or at will. */
export function needs(what: string): Assumption['trial'] {
  return () => Promise.reject(new NotTried(`needs ${what}`));
}

/** The error with which AWS refused the call, if it did. Any error that the names do not match is thrown. */
export async function refusalOf(call: Promise<unknown>, names: RegExp): Promise<Error | undefined> {
  try {
    await call;
    return undefined;
  } catch (error) {
    if (error instanceof Error && names.test(error.name)) return error;
    throw error;
  }
}
