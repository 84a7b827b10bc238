import type { Attribution } from '../../model/status/status';
import { RefusedError } from '../errors';
import type { Link } from '../runtime/connection';

const LONGEST = 300;

/** The memo from which `report` tells who started some work, and why. */
export function startedBy(link: Link, { by = link.settings.identity.slice(0, LONGEST), reason }: Attribution) {
  if (Math.max(by.length, reason?.length ?? 0) > LONGEST) {
    throw new RefusedError(`A name or a reason may have at most ${LONGEST} characters. Shorten it`);
  }
  return { startedBy: { by, reason } };
}
