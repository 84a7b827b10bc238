import { isRejection } from '../../activities/clients/aws/clients';
import { describeHooks } from '../../activities/clients/aws/hooks';
import { sleep } from '../../activities/runtime/time';
import { MINUTE, SECOND } from '../../model/runtime/duration';
import { type Hook, isOurHook, type Transition, TRANSITIONS } from '../../model/intake/hooks';
import { ConfigError } from '../config';
import { type Account, type Change, ENROLLED } from './account';
import { addQueue, findQueue, requireQueue } from './queue';
import { addRole, findRole } from './role';
import { addRules } from './rules';

/** IAM takes a while to tell Auto Scaling of a new role. */
const ROLE_PROPAGATION_MS = MINUTE;

export interface Enrollment {
  groups: string[];
  queue: string;
  role: string;
  /** A role that `enroll` did not make may be used. */
  overwrite: boolean;
  /** Default: what the hook has, or five minutes. */
  heartbeatMs?: number;
  launchHook: boolean;
  events: boolean;
}

/** What it would take for the groups' hooks, and perhaps their interruptions, to reach the queue. */
export async function planEnrollment(account: Account, enrollment: Enrollment): Promise<Change[]> {
  const { groups, queue, launchHook, events } = enrollment;
  await requireGroups(account, groups);
  const transitions: Transition[] = launchHook ? ['terminate', 'launch'] : ['terminate'];
  const hooks: Change[] = [];
  for (const group of groups) {
    const existing = await describeHooks(account, group);
    hooks.push(...transitions.map((transition) => addHook(account, enrollment, { group, transition }, existing)));
  }
  const found = await findQueue(account, queue);
  const needsRole = hooks.some(({ apply }) => apply);
  return [
    addQueue(account, queue, found),
    ...(needsRole ? await addRole(account, enrollment) : []),
    ...(events ? await addRules(account, queue, found) : []),
    ...hooks,
  ];
}

export async function requireGroups({ fleet, region }: Account, names: string[]): Promise<void> {
  const groups = await Promise.all(names.map((name) => fleet.findGroup(name)));
  const missing = names.filter((_, at) => !groups[at]);
  const problemWith = (name: string) =>
    `There is no Auto Scaling group ${JSON.stringify(name)} in ${region}. Check the name and the region.`;
  if (missing.length > 0) throw new ConfigError(missing.map(problemWith));
}

function addHook(
  account: Account,
  { queue, role, heartbeatMs: wantedMs }: Enrollment,
  { group, transition }: Pick<Hook, 'group' | 'transition'>,
  existing: Hook[],
): Change {
  const name = `noderoll-${transition}`;
  const reachesQueue = (hook: Hook) => isOurHook(hook, { queues: [queue], hookNames: [] });
  const theirs = existing.filter(({ metadata }) => metadata !== ENROLLED);
  const serving = theirs.find((hook) => hook.transition === transition && reachesQueue(hook));
  if (serving) return { action: 'keep', what: `hook ${serving.name} of ${group}, which already targets the queue` };
  const current = existing.find((hook) => hook.name === name);
  if (current && theirs.includes(current)) {
    throw new ConfigError([`${group} has a hook ${name} that enroll did not make. Delete or rename it first.`]);
  }

  const what = `hook ${name} of ${group}`;
  const heartbeatMs = wantedMs ?? current?.heartbeatMs ?? 5 * MINUTE;
  if (current && reachesQueue(current) && current.heartbeatMs === heartbeatMs) return { action: 'keep', what };
  const apply: Change['apply'] = async (say) => {
    const hook = {
      AutoScalingGroupName: group,
      LifecycleHookName: name,
      LifecycleTransition: TRANSITIONS[transition],
      HeartbeatTimeout: Math.round(heartbeatMs / SECOND),
      NotificationMetadata: ENROLLED,
      NotificationTargetARN: (await requireQueue(account, queue)).arn,
      // With every worker down, the group still scales.
      DefaultResult: 'CONTINUE',
    };
    const put = async () =>
      account.autoScaling.putLifecycleHook({ ...hook, RoleARN: (await findRole(account, role))?.Arn });
    for (const limit = Date.now() + ROLE_PROPAGATION_MS; ;) {
      try {
        return await put();
      } catch (error) {
        if (!isRejection(error) || !/Unable to publish|RoleARN/.test(error.message) || Date.now() > limit) throw error;
        say(`Waiting until role ${role} can write to queue ${queue}`);
        await sleep(3 * SECOND);
      }
    }
  };
  return { action: current ? 'update' : 'create', what, apply };
}
