import type { Group } from '../clients/aws';
import type { Pod } from '../clients/kubernetes';
import type { Finding } from '../plan/plan';
import { isServing } from '../retirement/pods';
import { some } from '../runtime/text';
import type { WaitReason } from '../status/wait-reasons';
import { localBackendsOf, type PortFacts, type Service, serviceOf } from './backends';
import { type BalancerReading, isAttached, keyOf, placeOf, type Target, titleOf } from './balancer';

/** How Kubernetes' controllers name their target groups, and their classic load balancers. */
const CONTROLLERS_NAME = /targetgroup\/k8s-|^a[0-9a-f]{31}$/;

export interface ServingFacts extends PortFacts {
  group: Group;
  /** The instances of the group that are being replaced. */
  predecessors: string[];
  /** The pods of the replacement. */
  ownPods: Pod[];
}

/** Why a replacement does not yet serve in a load balancer as its predecessors do; `undefined` when it does. */
export function whyNotServing(
  reading: BalancerReading,
  instanceId: string,
  facts: ServingFacts,
): WaitReason | undefined {
  const own = reading.targets.filter((target) => target.instanceId === instanceId && target.state !== 'draining');
  const reason = (state: 'unregistered' | 'initial' | 'unhealthy', { port }: Target, why?: string): WaitReason => ({
    kind: 'target-health',
    balancer: titleOf(placeOf(reading, port)),
    state,
    why,
  });
  const registering = own.find(({ state }) => state === 'initial');
  if (registering) return reason('initial', registering);

  // Auto Scaling deregisters a node that it detaches or terminates, so there the other members stand in for it.
  const members = isAttached(reading.place, facts.group) ? facts.group.members.map((each) => each.instanceId) : [];
  const models = new Set([...facts.predecessors, ...members]);
  for (const model of reading.targets.filter((each) => each.instanceId !== instanceId && models.has(each.instanceId))) {
    const local = localBackendsOf(reading, model, facts);
    // A predecessor that gets no traffic asks nothing of its replacement, unless it only lacks a pod at the moment.
    if (model.state !== 'healthy' && model.state !== 'unchecked' && !(local && model.state === 'unhealthy')) continue;
    const target = own.find(({ port }) => port === model.port);
    if (!target) return reason('unregistered', model);
    const canPass = !local || facts.ownPods.some((pod) => isServing(pod) && local.includes?.(pod));
    if (target.state === 'unhealthy' && model.state === 'healthy' && canPass)
      return reason('unhealthy', target, target.why);
  }
  return undefined;
}

/** Auto Scaling does not register what it launches meanwhile, not even when the process is resumed. */
export function registrationBlockers(groups: Group[]): Finding[] {
  return groups
    .filter(({ suspended }) => suspended.includes('AddToLoadBalancer'))
    .filter(({ targetGroups, classicBalancers }) => targetGroups.length + classicBalancers.length > 0)
    .map(({ name }) => ({
      severity: 'blocker',
      kind: 'add-to-load-balancer-suspended',
      message:
        `AddToLoadBalancer is suspended on ${name}, so no replacement would get traffic. Resume it: ` +
        `aws autoscaling resume-processes --auto-scaling-group-name ${name} --scaling-processes AddToLoadBalancer`,
    }));
}

/** It is no blocker, because software that noderoll does not know of may register the replacements. */
export function registrationWarnings(
  readings: BalancerReading[],
  nodes: { instanceId: string; group: string }[],
  groups: Group[],
  services: Service[],
): Finding[] {
  const groupOf = new Map(nodes.map((node) => [node.instanceId, groups.find(({ name }) => name === node.group)]));
  const isRegisteredByHand = (reading: BalancerReading, target: Target) =>
    groupOf.has(target.instanceId) &&
    (target.state === 'healthy' || target.state === 'unchecked') &&
    !isAttached(reading.place, groupOf.get(target.instanceId)) &&
    !serviceOf(reading, target, services) &&
    !CONTROLLERS_NAME.test(keyOf(reading.place));
  const titles = readings
    .filter((reading) => reading.targets.some((target) => isRegisteredByHand(reading, target)))
    .map(({ place }) => titleOf(place));
  if (titles.length === 0) return [];
  const message =
    `The nodes serve in ${some(titles)}, where neither their group nor a Service seems to register new ones. ` +
    'Unless something does, the cycle would fail before its first cordon. Attach it to the group';
  return [{ severity: 'warning', kind: 'registered-by-hand', message }];
}
