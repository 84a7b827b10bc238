import { parseDuration } from '../../model/runtime/duration';
import { RefusedError } from '../errors';

/** Reads an optional Go duration as milliseconds, and refuses one that is malformed or too short. */
export function readDuration(what: string, text: string | undefined, leastMs = 1): number | undefined {
  if (text === undefined) return undefined;
  const ms = parseDuration(text);
  if (ms === undefined) throw new RefusedError(`${what} must be a duration such as 45m, not "${text}"`);
  if (ms < leastMs)
    throw new RefusedError(`${what} must be ${leastMs > 0 ? 'longer than 0s' : '0s or longer'}, not "${text}"`);
  return ms;
}
