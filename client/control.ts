import { WorkflowNotFoundError } from '@temporalio/client';
import type { SignalDefinition } from '@temporalio/common';
import { describeFreeze } from '../model/freeze';
import { clusterOfTaskQueue } from '../model/ids';
import { type Amount, isAmount } from '../model/request';
import { type Attribution, hasEnded, type NodeStatus, type Status } from '../model/status';
import * as messages from '../workflows/messages';
import { RefusedError } from './errors';
import { findRun } from './find';
import { readFreeze } from './fleet';
import type { Link } from './link';
import { statusOf } from './status';
import { readDuration } from './values';

export interface SetOptions extends Attribution {
  /** A number of nodes, or a share such as `25%`. Cycles only. Default: unchanged. */
  concurrency?: Amount;
  /** How long one node may take, as a Go duration; it applies to those under way too. Default: unchanged. */
  timeout?: string;
}

export interface ForceOptions extends Attribution {
  /** Required, since it overrides disruption budgets. */
  reason: string;
  /** How long until the node's remaining pods are gone, as a Go duration. Default: `30s`. */
  within?: string;
}

/** Temporal has recorded the signal. The workflow acts on it a moment later. */
export interface Receipt {
  id: string;
  /** The status that the request was checked against. */
  before: Status;
}

// A signal cannot be refused by its workflow, so whatever would make it meaningless is refused here.

export function pause(link: Link, name: string, who: Attribution): Promise<Receipt> {
  return send(link, name, messages.pause, ({ id, phase }) => {
    if (phase === 'Healing' || phase === 'Restoring') throw new RefusedError(`${id} is already undoing its changes`);
    return signed(link, who);
  });
}

export async function resume(link: Link, name: string, who: Attribution): Promise<Receipt> {
  const { taskQueue } = await findRun(link, name);
  const freeze = await readFreeze(link, clusterOfTaskQueue(taskQueue));
  if (freeze) throw new RefusedError(`${describeFreeze(freeze)}. Run noderoll unfreeze first`);
  return send(link, name, messages.resume, () => signed(link, who));
}

export function abort(link: Link, name: string, who: Attribution): Promise<Receipt> {
  return send(link, name, messages.abort, () => signed(link, who));
}

export async function set(link: Link, name: string, options: SetOptions): Promise<Receipt> {
  const { concurrency, timeout } = options;
  if (concurrency === undefined && timeout === undefined) throw new RefusedError('Give a concurrency or a timeout');
  if (concurrency !== undefined && !isAmount(concurrency)) {
    throw new RefusedError('The concurrency must be a whole number from 1, or a share from 1% to 100%');
  }
  readDuration('The timeout', timeout);
  return send(link, name, messages.set, (status) => {
    if (concurrency !== undefined && status.kind !== 'cycle') {
      throw new RefusedError(`${status.id} retires one node, so it has no concurrency`);
    }
    return { ...signed(link, options), concurrency, timeout };
  });
}

export function skip(link: Link, name: string, node: string, who: Attribution): Promise<Receipt> {
  return send(link, name, messages.skip, (status) => {
    if (status.kind !== 'cycle') throw new RefusedError(`${status.id} retires one node: abort it to keep that node`);
    return { ...signed(link, who), node: nodeInPlay(status, node).instanceId };
  });
}

export async function force(link: Link, name: string, node: string, options: ForceOptions): Promise<Receipt> {
  const { reason, within } = options;
  if (!reason || reason.trim() === '') throw new RefusedError('Forcing overrides disruption budgets: give a reason');
  readDuration('The time given to the node', within, 0);
  return send(link, name, messages.force, (status) => {
    const target = nodeInPlay(status, node);
    if (status.kind === 'cycle' && (target.phase === 'Pending' || target.phase === 'Detached')) {
      throw new RefusedError(`${target.name} is not being drained yet, so there is nothing to force`);
    }
    return { ...signed(link, options), node: target.instanceId, within };
  });
}

async function send<Payload>(
  link: Link,
  name: string,
  signal: SignalDefinition<[Payload]> | SignalDefinition<[Payload?]>,
  prepare: (status: Status) => Payload,
): Promise<Receipt> {
  const before = await statusOf(link, await findRun(link, name));
  const { id, phase } = before;
  if (hasEnded(phase)) throw new RefusedError(`${id} has already ended: ${phase}`);
  const payload = prepare(before);
  try {
    await link.call((client) => client.workflow.getHandle(id).signal(signal.name, payload));
  } catch (cause) {
    throw cause instanceof WorkflowNotFoundError ? new RefusedError(`${id} has just ended`, { cause }) : cause;
  }
  return { id, before };
}

const signed = (link: Link, { by = link.settings.identity, reason }: Attribution): Attribution => ({ by, reason });

/** A node's name may be given without its domain, as it is shown. */
export function nodeInPlay({ id, nodes }: Status, name: string): NodeStatus {
  const exact = nodes.find((node) => node.name === name || node.instanceId === name);
  const [node, other] = exact ? [exact] : nodes.filter((each) => each.name.startsWith(`${name}.`));
  if (!node) throw new RefusedError(`${id} has no node "${name}"`);
  if (other) throw new RefusedError(`"${name}" could be ${node.name} or ${other.name}`);
  if (['Terminating', 'Restoring', 'Done', 'Skipped', 'Failed'].includes(node.phase)) {
    throw new RefusedError(`It is too late for ${node.name}: its phase is ${node.phase}`);
  }
  return node;
}
