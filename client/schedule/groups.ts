import type { Freeze, FreezeOutcome } from '../../model/coordinator/freeze';
import { coordinatorId } from '../../model/runtime/ids';
import type { Manifest, NodeGroupManifest } from '../../model/input';
import type { Inventory } from '../../model/schedule/inventory';
import type { Entry } from '../../model/schedule/group-order';
import { frozen } from '../../model/messages';
import type { Attribution } from '../../model/status/status';
import { runShortWorkflow } from '../runtime/short-workflow';
import type { Link } from '../runtime/connection';
import { readDuration } from '../runtime/durations';

export interface GroupsOptions {
  /** Only these Auto Scaling groups. Default: all of the cluster's. */
  groups?: readonly string[];
  /** An instance older than this Go duration needs an update. Default: any age. */
  maxAge?: string;
  /** How long a condition has to last for its node to be broken. Default: `10m` or `30m`, by condition. */
  unhealthyAfter?: string;
}

export async function listGroups(link: Link, { groups, maxAge, unhealthyAfter }: GroupsOptions): Promise<Inventory> {
  const input = {
    groups: groups?.length ? groups : undefined,
    maxAgeMs: readDuration('The maximum age', maxAge),
    unhealthyAfterMs: readDuration('The wait for a broken node', unhealthyAfter, 0),
  };
  return look(link, 'listGroups', 'groups', 'List the groups', input);
}

export function getNodeGroups(link: Link, names: readonly string[]): Promise<NodeGroupManifest[]> {
  return look(link, 'getNodeGroups', 'node-groups', 'Read NodeGroups', names);
}

export function lineUp(link: Link, manifests: readonly Manifest[] | undefined): Promise<Entry[]> {
  return look(link, 'lineUpGroups', 'order', 'Put the groups in order', { manifests });
}

function look<Answer>(link: Link, type: string, subject: string, what: string, input: unknown): Promise<Answer> {
  return runShortWorkflow(link, { type, prefix: 'look', subject, summary: `${what}; changes nothing`, input });
}

export function freeze(link: Link, { by = link.settings.identity, reason }: Attribution): Promise<FreezeOutcome> {
  const workflow = { type: 'freezeCluster', subject: 'freeze', summary: 'Freeze the cluster' };
  return runShortWorkflow(link, { ...workflow, prefix: 'request', input: { by, reason } });
}

export function unfreeze(link: Link): Promise<FreezeOutcome> {
  const workflow = { type: 'unfreezeCluster', subject: 'unfreeze', summary: 'Unfreeze the cluster' };
  return runShortWorkflow(link, { ...workflow, prefix: 'request', input: { by: link.settings.identity } });
}

/** A coordinator that does not answer is taken for no freeze: what the caller does next will say what is wrong. */
export function readFreeze(link: Link, cluster: string): Promise<Freeze | null> {
  const ask = link.call(async (client) => {
    const coordinator = client.workflow.getHandle(coordinatorId(cluster));
    return (await coordinator.describe()).closeTime ? null : coordinator.query(frozen);
  }, link.settings.timeoutMs / 2);
  return ask.catch(() => null);
}
