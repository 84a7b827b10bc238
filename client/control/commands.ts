import { WorkflowNotFoundError } from '@temporalio/client';
import type { SignalDefinition } from '@temporalio/common';
import { describeFreeze } from '../../model/coordinator/freeze';
import { hasFailed } from '../../model/gates/readings';
import { some } from '../../model/runtime/text';
import { attributed } from '../../model/status/interventions';
import { clusterOfTaskQueue } from '../../model/runtime/ids';
import { ambiguityOf, nodeFinder } from '../../model/runtime/names';
import { type Amount, isAmount } from '../../model/cycle/request';
import { type Attribution, hasEnded, type NodeStatus, type Status } from '../../model/status/status';
import * as messages from '../../workflows/messages';
import { RefusedError } from '../errors';
import { findRun } from '../status/find';
import { readFreeze } from '../schedule/groups';
import type { Link } from '../runtime/connection';
import { statusOf } from '../status/status';
import { readDuration } from '../runtime/durations';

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

export interface OverrideOptions extends Attribution {
  /** Required, since the cycle then goes on whatever the gate says. */
  reason: string;
}

/** Temporal has recorded the signal. The workflow acts on it a moment later. */
export interface Receipt {
  id: string;
  /** The status that the request was checked against. */
  before: Status;
}

// A signal cannot be refused by its workflow, so whatever would make it meaningless is refused here.

export function pause(link: Link, name: string, who: Attribution): Promise<Receipt> {
  return send(link, name, messages.pause, (status) => {
    const { id, phase } = status;
    if (phase === 'Healing' || phase === 'Restoring') throw new RefusedError(`${id} is already undoing its changes`);
    refuseIfImposed(status, 'paused');
    return signed(link, who);
  });
}

export async function resume(link: Link, name: string, who: Attribution): Promise<Receipt> {
  const { taskQueue } = await findRun(link, name);
  const freeze = await readFreeze(link, clusterOfTaskQueue(taskQueue));
  if (freeze) throw new RefusedError(`${describeFreeze(freeze)}. Run noderoll unfreeze first`);
  return send(link, name, messages.resume, (status) => {
    const { id, holds = [], message } = status;
    const failing = status.kind === 'cycle' && status.gateFailure ? status.gates?.find(hasFailed) : undefined;
    if (failing && holds.includes('gate')) {
      const ways = `Wait until it passes, abort, or run noderoll override ${id} ${failing.name} --reason WHY`;
      throw new RefusedError(`Gate ${failing.name} still fails: ${failing.latest?.detail ?? ''}. ${ways}`);
    }
    if (holds.length === 1 && holds[0] === 'rollout') {
      throw new RefusedError(`${id} is held by its rollout, and goes on when that does. ${message}`);
    }
    if (holds.includes('cycle') && !holds.includes('person')) {
      throw new RefusedError(`${id} cannot be resumed by itself. ${message}: resume that`);
    }
    return signed(link, who);
  });
}

export function abort(link: Link, name: string, who: Attribution): Promise<Receipt> {
  return send(link, name, messages.abort, (status) => {
    refuseIfImposed(status, 'aborted');
    return signed(link, who);
  });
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
    refuseIfImposed(status, 'given a timeout');
    return { ...signed(link, options), concurrency, timeout };
  });
}

export function skip(link: Link, name: string, node: string, who: Attribution): Promise<Receipt> {
  return send(link, name, messages.skip, (status) => {
    if (status.kind !== 'cycle') throw new RefusedError(`${status.id} retires one node: abort it to keep that node`);
    return { ...signed(link, who), node: steerableNode(status, node).instanceId };
  });
}

export async function force(link: Link, name: string, node: string, options: ForceOptions): Promise<Receipt> {
  const { reason, within } = options;
  if (!reason || reason.trim() === '') throw new RefusedError('Forcing overrides disruption budgets: give a reason');
  readDuration('The time given to the node', within, 0);
  return send(link, name, messages.force, (status) => {
    const target = steerableNode(status, node);
    if (status.kind === 'cycle' && (target.phase === 'Pending' || target.phase === 'Detached')) {
      throw new RefusedError(`${target.name} is not being drained yet, so there is nothing to force`);
    }
    return { ...signed(link, options), node: target.instanceId, within };
  });
}

export async function override(link: Link, name: string, gate: string, who: OverrideOptions): Promise<Receipt> {
  if (!who.reason || who.reason.trim() === '') throw new RefusedError('An override is recorded: give a reason');
  return send(link, name, messages.override, (status) => {
    const { id, phase } = status;
    const gates = (status.kind === 'cycle' && status.gates) || [];
    const found = gates.find((each) => each.name === gate);
    const known =
      gates.length > 0
        ? `. It has ${some(
            gates.map((each) => each.name),
            gates.length,
          )}`
        : '';
    if (!found) throw new RefusedError(`${id} has no gate ${JSON.stringify(gate)}${known}`);
    if (phase === 'Healing') throw new RefusedError(`${id} is already undoing its changes`);
    if (found.override) throw new RefusedError(attributed(`Gate ${gate} was overridden already`, found.override));
    return { ...signed(link, who), gate };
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

function refuseIfImposed(status: Status, what: string): void {
  if (status.kind !== 'node' || !status.imposed) return;
  const why =
    status.phase === 'Terminating'
      ? 'its instance is terminating already'
      : `AWS decides when its instance goes (${status.causes.join(', ')}). To hurry it, use noderoll force`;
  throw new RefusedError(`${status.id} cannot be ${what}: ${why}`);
}

const signed = (link: Link, { by = link.settings.identity, reason }: Attribution): Attribution => ({ by, reason });

/** The node of that name, unless it is too late to skip or force it. */
export function steerableNode({ id, nodes }: Status, name: string): NodeStatus {
  const matches = nodeFinder(nodes)(name);
  const [node] = matches;
  const ambiguity = ambiguityOf(name, matches);
  if (!node) throw new RefusedError(`${id} has no node "${name}"`);
  if (ambiguity) throw new RefusedError(ambiguity);
  if (['Terminating', 'Restoring', 'Done', 'Skipped', 'Failed'].includes(node.phase)) {
    throw new RefusedError(`It is too late for ${node.name}: its phase is ${node.phase}`);
  }
  return node;
}
