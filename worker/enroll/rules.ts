import { EVENT_TYPES, STOPPING_STATES } from '../../model/intake/notices';
import { ConfigError } from '../config';
import { type Account, type Change, ENROLLED_TAGS, isTagged, unlessMissing } from './account';
import { nameFor } from './names';
import { type FoundQueue, requireQueue } from './queue';

const PATTERNS = {
  spot: { source: ['aws.ec2'], 'detail-type': [EVENT_TYPES.spot] },
  rebalance: { source: ['aws.ec2'], 'detail-type': [EVENT_TYPES.rebalance] },
  'state-change': {
    source: ['aws.ec2'],
    'detail-type': [EVENT_TYPES['state-change']],
    detail: { state: STOPPING_STATES },
  },
  maintenance: {
    source: ['aws.health'],
    'detail-type': [EVENT_TYPES.maintenance],
    detail: { service: ['EC2'], eventTypeCategory: ['scheduledChange'] },
  },
};

const TARGET = 'noderoll';
const STATEMENT = 'NoderollEvents';

interface Policy {
  Statement?: { Sid?: string } | { Sid?: string }[];
}

function findRules({ events }: Account, queue: string) {
  return Promise.all(
    Object.entries(PATTERNS).map(async ([kind, pattern]) => {
      const Name = nameFor(queue, kind);
      const ResourceARN = (await unlessMissing(events.describeRule({ Name })))?.Arn;
      if (ResourceARN === undefined) return { Name, pattern, is: 'missing', targets: [] } as const;
      const { Tags } = await events.listTagsForResource({ ResourceARN });
      const { Targets = [] } = await events.listTargetsByRule({ Rule: Name });
      return { Name, pattern, is: isTagged(Tags) ? 'ours' : 'theirs', targets: Targets.map(({ Id }) => Id) } as const;
    }),
  );
}

/** The rules that bring interruptions to the queue, and the queue policy that lets them write. */
export async function addRules(account: Account, queue: string, found: FoundQueue | undefined): Promise<Change[]> {
  const { events } = account;
  const rules = await findRules(account, queue);
  const theirs = rules.filter(({ is }) => is === 'theirs');
  if (theirs.length > 0) {
    const mend = 'Rename it, or leave out --events.';
    throw new ConfigError(theirs.map(({ Name }) => `Rule ${Name} exists, and enroll did not make it. ${mend}`));
  }
  const allow = async () => {
    const current = await requireQueue(account, queue);
    const prefix = current.arn.replace(':sqs:', ':events:').replace(/[^:]+$/, 'rule/');
    await setStatement(account, current, {
      Sid: STATEMENT,
      Effect: 'Allow',
      Principal: { Service: 'events.amazonaws.com' },
      Action: 'sqs:SendMessage',
      Resource: current.arn,
      Condition: { ArnEquals: { 'aws:SourceArn': rules.map(({ Name }) => prefix + Name) } },
    });
  };
  const changes = rules.map(({ Name, pattern, is, targets }): Change => {
    if (targets.some((id) => id === TARGET)) return { action: 'keep', what: `rule ${Name}` };
    const apply = async () => {
      await events.putRule({ Name, EventPattern: JSON.stringify(pattern), Tags: ENROLLED_TAGS });
      const Targets = [{ Id: TARGET, Arn: (await requireQueue(account, queue)).arn }];
      const [failed] = (await events.putTargets({ Rule: Name, Targets })).FailedEntries ?? [];
      if (failed) throw new Error(`EventBridge refused the target of rule ${Name}: ${failed.ErrorMessage ?? ''}`);
    };
    return { action: is === 'missing' ? 'create' : 'update', what: `rule ${Name}`, apply };
  });
  return hasStatement(found) ? changes : [policyChange(queue, allow), ...changes];
}

export async function removeRules(account: Account, queue: string, found: FoundQueue): Promise<Change[]> {
  // The statement is made first and removed last, so without it there is no rule, nor any need for EventBridge rights.
  if (!hasStatement(found)) return [];
  const { events } = account;
  const rules = (await findRules(account, queue)).filter(({ is }) => is === 'ours');
  const changes = rules.map(({ Name, targets }): Change => {
    const shared = targets.some((id) => id !== TARGET);
    const apply = async () => {
      await events.removeTargets({ Rule: Name, Ids: [TARGET] });
      if (!shared) await events.deleteRule({ Name });
    };
    return { action: shared ? 'update' : 'delete', what: `rule ${Name}`, apply };
  });
  return [...changes, policyChange(queue, async () => setStatement(account, await requireQueue(account, queue)))];
}

const policyChange = (queue: string, apply: Change['apply']): Change => ({
  action: 'update',
  what: `the policy of queue ${queue}`,
  apply,
});

const parse = (queue: FoundQueue | undefined) => JSON.parse(queue?.policy || '{}') as Policy;
const statementsOf = ({ Statement = [] }: Policy) => [Statement].flat();
const hasStatement = (queue: FoundQueue | undefined) => statementsOf(parse(queue)).some(({ Sid }) => Sid === STATEMENT);

/** Sets or removes our statement, and keeps everybody else's. */
async function setStatement({ sqs }: Account, queue: FoundQueue, statement?: object): Promise<void> {
  const policy = parse(queue);
  const Statement = [...statementsOf(policy).filter(({ Sid }) => Sid !== STATEMENT), ...(statement ? [statement] : [])];
  const Policy = Statement.length > 0 ? JSON.stringify({ Version: '2012-10-17', ...policy, Statement }) : '';
  await sqs.setQueueAttributes({ QueueUrl: queue.url, Attributes: { Policy } });
}
