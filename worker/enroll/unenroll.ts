import { describeHooks } from '../../activities/clients/aws/hooks';
import { inParallel, sleep } from '../../activities/runtime/time';
import { formatDuration, SECOND } from '../../model/runtime/duration';
import { type Hook, mayHold } from '../../model/intake/hooks';
import { unique } from '../../model/runtime/lists';
import { some } from '../../model/runtime/text';
import { type Account, type Change, ENROLLED } from './account';
import { requireGroups } from './enroll';
import { findQueue, removeQueue } from './queue';
import { removeRole } from './role';
import { removeRules } from './rules';

export interface Unenrollment {
  groups: string[];
  /** Besides those that the hooks name. With these, a run that was cut short after the hooks can be finished. */
  queue?: string;
  role?: string;
  /** How long waiting hooks are awaited. */
  timeoutMs: number;
}

const nameInArn = (arn: string | undefined) => arn?.split(/[:/]/).at(-1);
const uniqueNames = (names: (string | undefined)[]) => unique(names.filter((name) => name !== undefined));

/** What it would take to remove what `enroll` made for the groups, less what other groups still need. */
export async function planUnenrollment(account: Account, request: Unenrollment): Promise<Change[]> {
  const { groups, timeoutMs } = request;
  await requireGroups(account, groups);
  const all: Hook[] = [];
  await inParallel(await account.fleet.listGroups({}), 4, async ({ name }) => {
    all.push(...(await describeHooks(account, name)));
  });
  const removed = all.filter(({ group, metadata }) => groups.includes(group) && metadata === ENROLLED);
  const remaining = all.filter((hook) => !removed.includes(hook));
  const changes = removed.map((hook) => removeHook(account, hook, Date.now() + timeoutMs));

  const queues = uniqueNames([request.queue, ...removed.map(({ target }) => nameInArn(target))]);
  const usersOf = (queue: string) => remaining.filter(({ target }) => nameInArn(target) === queue);
  for (const role of uniqueNames([request.role, ...removed.map((hook) => nameInArn(hook.role))])) {
    const unneeded = queues.filter((queue) => !usersOf(queue).some((hook) => nameInArn(hook.role) === role));
    changes.push(...(await removeRole(account, role, unneeded)));
  }
  for (const queue of queues) {
    const found = await findQueue(account, queue);
    if (!found) continue;
    const users = unique(usersOf(queue).map(({ group }) => group));
    if (users.every((group) => groups.includes(group))) changes.push(...(await removeRules(account, queue, found)));
    if (users.length === 0) changes.push(await removeQueue(account, queue, found));
    else changes.push({ action: 'keep', what: `queue ${queue}, which hooks of ${some(users)} still target` });
  }
  return changes;
}

/** Deleting a hook ends its waiting actions at once: a draining node would be terminated, and a launch abandoned. */
function removeHook(account: Account, hook: Hook, limit: number): Change {
  const { group, name } = hook;
  const apply: Change['apply'] = async (say) => {
    for (let waiting; (waiting = await waitingOn(account, hook)).length > 0;) {
      if (Date.now() >= limit) {
        const mend = `With no worker, a hook ends within ${formatDuration(hook.heartbeatMs)}. Run the command again.`;
        throw new Error(`Hook ${name} of ${group} is kept, for it may still hold ${some(waiting)}. ${mend}`);
      }
      say(`Waiting for ${some(waiting)} to get past the hooks of ${group}`);
      await sleep(2 * SECOND);
    }
    await account.autoScaling.deleteLifecycleHook({ AutoScalingGroupName: group, LifecycleHookName: name });
  };
  return { action: 'delete', what: `hook ${name} of ${group}`, apply };
}

async function waitingOn(account: Account, hook: Hook): Promise<string[]> {
  const group = await account.fleet.findGroup(hook.group);
  if (!group) throw new Error(`Auto Scaling no longer lists ${hook.group}. Run the command again.`);
  const members = [...group.members, ...(await account.fleet.warmPool(group))];
  // One that is still leaving its load balancers is about to reach the hook.
  const held = members.filter(({ state }) => mayHold(hook, state) || mayHold(hook, `${state}:Wait`));
  return held.map(({ instanceId }) => instanceId);
}
