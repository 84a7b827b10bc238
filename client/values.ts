import { parseDuration } from '../model/duration';
import { RefusedError } from './errors';

/** Reads an optional Go duration as milliseconds, and refuses one that is malformed or too short. */
export function readDuration(what: string, text: string | undefined, leastMs = 1): number | undefined {
  if (text === undefined) return undefined;
  const ms = parseDuration(text);
  if (ms === undefined || ms < leastMs) throw new RefusedError(`${what} must be a duration such as 45m, not "${text}"`);
  return ms;
}
