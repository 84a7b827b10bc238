import type { NodeRequest } from '../../model/cycle/request';
import type { NodePlan } from '../../model/plan/plan';
import { escapeMarkdown } from '../../model/runtime/text';
import type { Attribution } from '../../model/status/status';
import { startedBy } from '../report/started-by';
import { runShortWorkflow } from '../runtime/short-workflow';
import { RefusedError } from '../errors';
import type { Link } from '../runtime/connection';
import { readDuration } from '../runtime/durations';
import { type GateOptions, gateOptionsOf } from '../../model/gates/options';

export interface DrainOptions extends GateOptions, Attribution {
  /** How long the node may take to empty before the drain fails and is undone, as a Go duration. Default: `3h`. */
  timeout?: string;
  /** Pods still there this long after the cordon are deleted, whatever their budgets say. Default: never. */
  terminationGracePeriod?: string;
  /** Start each Deployment's pod elsewhere before it is evicted. Default: the worker's setting. */
  podSurge?: boolean;
}

export interface RetireOptions extends DrainOptions {
  /** Lower the group's desired capacity, so that no replacement comes. Default: false. */
  shrink?: boolean;
  /** Consent to destroy the PersistentVolumes whose data is on the node's own disks. Default: false. */
  acceptDataLoss?: boolean;
}

export interface StartedRetirement {
  id: string;
  /** The Node's name. */
  node: string;
}

/** A Node's name is a DNS subdomain, and so is an instance id. */
const NODE_NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;

type Action = NodeRequest['action'];

export async function planRetirement(
  link: Link,
  action: Action,
  node: string,
  options: RetireOptions,
): Promise<NodePlan> {
  return runShortWorkflow(link, {
    input: toRequest(action, node, options),
    type: 'planCycle',
    prefix: 'plan',
    subject: `${action}-${node}`,
    summary: escapeMarkdown(`Plan to ${action} ${node.slice(0, 120)}; changes nothing`),
  });
}

export async function startRetirement(
  link: Link,
  action: Action,
  node: string,
  options: RetireOptions,
): Promise<StartedRetirement> {
  return runShortWorkflow(link, {
    input: toRequest(action, node, options),
    // Not in the input, where a worker of the first release would refuse it.
    memo: startedBy(link, options),
    type: 'startRetirement',
    prefix: 'request',
    subject: `${action}-${node}`,
    summary: escapeMarkdown(`${link.settings.identity} asks to ${action} ${node}`.slice(0, 150)),
  });
}

function toRequest(action: Action, node: string, options: RetireOptions): NodeRequest {
  if (!NODE_NAME.test(node)) throw new RefusedError(`"${node}" is neither a node's name nor an instance id`);
  const { shrink, timeout, terminationGracePeriod, acceptDataLoss, podSurge } = options;
  return {
    node,
    action,
    shrink,
    ...gateOptionsOf(options),
    acceptDataLoss,
    podSurge,
    timeoutMs: readDuration('The timeout', timeout),
    terminationGracePeriodMs: readDuration('The termination grace period', terminationGracePeriod),
  };
}
