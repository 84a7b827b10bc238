import type { HookAction, InterruptionCause } from '../retirement/causes';
import { MINUTE } from '../runtime/duration';
import { type Transition, transitionOf } from './hooks';
import { unique } from '../runtime/lists';
import { isMapping } from '../runtime/mapping';

/** An event that names no later end counts as past this long after its start. */
const SHORTEST_EVENT_MS = 10 * MINUTE;
export const SPOT_NOTICE_MS = 2 * MINUTE;
export const STOPPING_STATES = ['stopping', 'stopped', 'shutting-down', 'terminated'];
/** EventBridge's `detail-type` for each kind of interruption. */
export const EVENT_TYPES = {
  spot: 'EC2 Spot Instance Interruption Warning',
  rebalance: 'EC2 Instance Rebalance Recommendation',
  'state-change': 'EC2 Instance State-change Notification',
  maintenance: 'AWS Health Event',
};

export interface HookNotice {
  kind: 'hook';
  transition: Transition;
  action: HookAction;
  /** When the hook fired. */
  at: number;
  toWarmPool: boolean;
  replacesRootVolume?: boolean;
}

export interface InterruptionNotice {
  kind: InterruptionCause['id'];
  instanceId: string;
  /** When AWS sent it. */
  at: number;
  /** When AWS means to act. A rebalance recommendation names no time. */
  dueAt?: number;
  /** Set for maintenance. */
  event?: ScheduledEvent;
}

export interface ScheduledEvent {
  id: string;
  /** When it counts as past, if no notice closes it before. */
  endsAt: number;
}

/** A scheduled event has been cancelled or completed. */
export interface ClosedEventNotice {
  kind: 'maintenance-over';
  instanceId: string;
  event: string;
}

export type Notice = HookNotice | InterruptionNotice | ClosedEventNotice;

export type ParsedMessage =
  | { is: 'notices'; notices: Notice[] }
  /** Auto Scaling sends one whenever a hook is created or changed. */
  | { is: 'test'; group?: string }
  /** Well formed, and nothing to act on. */
  | { is: 'irrelevant'; why: string }
  | { is: 'unreadable'; why: string };

type Fields = Record<string, unknown>;

const TEST = 'autoscaling:TEST_NOTIFICATION';
const PATTERNS = {
  instance: /^i-([0-9a-f]{8}|[0-9a-f]{17})$/,
  group: /^[^\p{Cc}\p{Cs}]{1,255}$/u,
  arn: /^arn:[\w:/.-]{1,1600}$/,
  hook: /^[\w/-]{1,255}$/,
  token: /^[\w-]{36}$/,
};

export const isStopping = (state: string) => STOPPING_STATES.includes(state);

/** Reads a queue message, whatever it holds. `sentAt` stands in for a time that is missing or lies ahead of it. */
export function readMessage(body: string, sentAt: number): ParsedMessage {
  const outer = parse(body);
  if (!outer) return unreadable('it is not a JSON object');
  if (outer.Type === 'SubscriptionConfirmation') return irrelevant('an SNS subscription request');
  const content = typeof outer.Message === 'string' ? parse(outer.Message) : outer;
  if (!content) return unreadable('the Message in its SNS envelope is not a JSON object');

  const at = Math.min(sentAt, timeOf(content.Time ?? content.time) ?? sentAt);
  if ('detail-type' in content) return readEvent(content, at);
  if (content.Event === TEST || 'LifecycleTransition' in content) return readLifecycle(content, at);
  if (content.Service === 'AWS Auto Scaling') return irrelevant('an Auto Scaling notification that is not a hook');
  return unreadable('it is neither a lifecycle notice nor an EventBridge event');
}

function readEvent({ source, 'detail-type': type, detail }: Fields, at: number): ParsedMessage {
  if (!isMapping(detail)) return unreadable('the event has no detail');
  if (source === 'aws.autoscaling' && 'LifecycleTransition' in detail) return readLifecycle(detail, at);
  if (source === 'aws.health' && type === EVENT_TYPES.maintenance) return readHealth(detail, at);
  if (source !== 'aws.ec2') return irrelevant('an event of another kind');

  const about = (kind: InterruptionNotice['kind'], dueAt?: number): ParsedMessage => {
    const instanceId = ifValid('instance', detail['instance-id']);
    return instanceId ? { is: 'notices', notices: [{ kind, instanceId, at, dueAt }] } : malformed('instance-id');
  };
  if (type === EVENT_TYPES.spot) return about('spot', at + SPOT_NOTICE_MS);
  if (type === EVENT_TYPES.rebalance) return about('rebalance');
  if (type !== EVENT_TYPES['state-change']) return irrelevant('an event of another kind');
  if (typeof detail.state !== 'string') return malformed('state');
  return isStopping(detail.state) ? about('state-change', at) : irrelevant('an instance is starting');
}

function readLifecycle(fields: Fields, at: number): ParsedMessage {
  const group = ifValid('group', fields.AutoScalingGroupName);
  if (fields.Event === TEST || fields.LifecycleTransition === TEST) return { is: 'test', group };
  const transition = transitionOf(fields.LifecycleTransition);
  const name = ifValid('hook', fields.LifecycleHookName);
  const instanceId = ifValid('instance', fields.EC2InstanceId);
  const token = ifValid('token', fields.LifecycleActionToken);
  if (!transition) return malformed('LifecycleTransition');
  if (!group) return malformed('AutoScalingGroupName');
  if (!name) return malformed('LifecycleHookName');
  if (!instanceId) return malformed('EC2InstanceId');
  if (!token) return malformed('LifecycleActionToken');
  const action = { group, name, instanceId, token };
  const toWarmPool = fields.Destination === 'WarmPool';
  const replacesRootVolume = fields.Action === 'ReplaceRootVolume' || undefined;
  return { is: 'notices', notices: [{ kind: 'hook', transition, action, at, toWarmPool, replacesRootVolume }] };
}

function readHealth(detail: Fields, at: number): ParsedMessage {
  if (detail.service !== 'EC2' || detail.eventTypeCategory !== 'scheduledChange')
    return irrelevant('a health event that is not a scheduled change to EC2');
  if (!Array.isArray(detail.affectedEntities)) return malformed('affectedEntities');
  const entities = detail.affectedEntities.filter(isMapping).flatMap(({ entityValue, status }) => {
    const instanceId = ifValid('instance', entityValue);
    return instanceId ? { instanceId, isOver: detail.statusCode === 'closed' || status === 'RESOLVED' } : [];
  });
  const those = (over: boolean) =>
    unique(entities.flatMap(({ instanceId, isOver }) => (isOver === over ? instanceId : [])));
  if (entities.length === 0) return irrelevant('a scheduled change that names no instance');

  const id = ifValid('arn', detail.eventArn) ?? 'unnamed';
  const closed = those(true).map((instanceId): Notice => ({ kind: 'maintenance-over', instanceId, event: id }));
  if (those(false).length === 0) return { is: 'notices', notices: closed };
  const dueAt = timeOf(detail.startTime);
  if (dueAt === undefined) return malformed('startTime');
  const event = { id, endsAt: Math.max(timeOf(detail.endTime) ?? 0, dueAt + SHORTEST_EVENT_MS) };
  const open = those(false).map((instanceId): Notice => ({ kind: 'maintenance', instanceId, at, dueAt, event }));
  return { is: 'notices', notices: [...open, ...closed] };
}

function parse(text: string): Fields | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isMapping(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function timeOf(value: unknown): number | undefined {
  const time = typeof value === 'string' && value.length <= 40 ? Date.parse(value) : NaN;
  return time > 0 ? time : undefined;
}

const ifValid = (form: keyof typeof PATTERNS, value: unknown) =>
  typeof value === 'string' && PATTERNS[form].test(value) ? value : undefined;
const irrelevant = (why: string): ParsedMessage => ({ is: 'irrelevant', why });
const unreadable = (why: string): ParsedMessage => ({ is: 'unreadable', why });
const malformed = (field: string) => unreadable(`its ${field} is missing or malformed`);
