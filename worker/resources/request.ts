import { HOUR } from '../../model/runtime/duration';
import { cycleId } from '../../model/runtime/ids';
import { InputError, parseStored } from '../../model/input';
import { groupsOf } from '../../model/input/manifest';
import { CYCLE_ANNOTATION, CYCLOPS_API, MAX_NAME_LENGTH } from '../../model/input/schema';
import { hasEnded } from '../../model/status/status';
import { some } from '../../model/runtime/text';
import type { Resource } from './collection';
import type { RequestStatus } from './shapes';

// What can be told from a CycleNodeRequest alone.

export type Request = Resource<RequestStatus>;

export const FINALIZER = 'noderoll.dev/heal';
export const PAUSED = 'noderoll.dev/paused';
/** The UID of the request that the id is for: a copy of a request has its annotations too. */
const CYCLE_FOR = 'noderoll.dev/cycle-for';

/** The only one that Cyclops' controller watches, unless it is told otherwise. */
const CYCLOPS_NAMESPACE = 'kube-system';
const DORMANT_MS = HOUR;

const ageOf = ({ metadata }: Request) => Date.now() - Date.parse(metadata.creationTimestamp);

export const titleOf = ({ metadata }: Request) => `CycleNodeRequest ${metadata.namespace ?? ''}/${metadata.name}`;
export const isFinished = ({ status }: Request) => hasEnded(status?.phase ?? '');
export const isDeleted = ({ metadata }: Request) => metadata.deletionTimestamp !== undefined;
export const isHeld = ({ metadata }: Request) => metadata.finalizers?.includes(FINALIZER) ?? false;

/** A failed request is kept, for it says what went wrong. */
export const hasExpired = (request: Request, afterMs = Infinity) =>
  request.status?.phase === 'Successful' && ageOf(request) >= afterMs;

/** Any value but "false" pauses: a person who misspells "true" still wants the cycle to stop. */
export const wantsPause = ({ metadata }: Request) => !/^false$/i.test(metadata.annotations?.[PAUSED] ?? 'false');

export function claimedId({ metadata: { annotations = {}, uid } }: Request, cluster: string): string | undefined {
  const id = annotations[CYCLE_ANNOTATION];
  return annotations[CYCLE_FOR] === uid && id?.startsWith(cycleId(cluster, '')) ? id : undefined;
}

export function claim({ metadata: { uid, finalizers = [] } }: Request, id: string) {
  return {
    annotations: { [CYCLE_ANNOTATION]: id, [CYCLE_FOR]: uid },
    finalizers: [...new Set([...finalizers, FINALIZER])],
  };
}

/** For a request whose own name an earlier cycle has used. */
export function uniqueName({ metadata: { name, uid } }: Request): string {
  return `${name.slice(0, MAX_NAME_LENGTH - 9).replace(/[-.]+$/, '')}-${uid.slice(0, 8)}`;
}

/** Cyclops has begun it, and has not finished. */
export function isCyclops(request: Request, cluster: string): boolean {
  const begun = request.apiVersion === CYCLOPS_API && Boolean(request.status?.phase);
  return begun && !isFinished(request) && claimedId(request, cluster) === undefined;
}

/** @throws InputError unless the request may start. */
export function admit(request: Request, namespaces: string[], withCyclops: Request[]): void {
  const refusal = (message: string) => new InputError([{ message }]);
  if (namespaces.length > 0 && !namespaces.includes(request.metadata.namespace ?? '')) {
    throw refusal(`Requests are run only from ${some(namespaces)}. Create it there`);
  }
  const isUnwatched = request.apiVersion === CYCLOPS_API && request.metadata.namespace !== CYCLOPS_NAMESPACE;
  if (namespaces.length === 0 && isUnwatched && ageOf(request) > DORMANT_MS) {
    const problem = `It has lain for over an hour outside ${CYCLOPS_NAMESPACE}, where Cyclops does not look`;
    throw refusal(`${problem}. If it is still wanted, create it again`);
  }
  const groups = groupsOf(parseStored(request));
  for (const other of withCyclops) {
    const theirs: unknown[] = [other.spec?.nodeGroupName, other.spec?.nodeGroupsList].flat();
    const shared = groups.find((group) => theirs.includes(group));
    if (shared === undefined) continue;
    throw refusal(`Cyclops is cycling ${shared} for ${titleOf(other)}. Let it finish, or delete that request`);
  }
}
