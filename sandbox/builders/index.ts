import type { Systems } from '../systems';
import { addClassicBalancer, addTargetGroup } from './balancers';
import { addGroup, nodesOf, publishImage, scaleIn } from './groups';
import { addHook, addQueue } from './hooks';
import { addService } from './services';
import { addBudget, addDaemonSet, addDeployment, addNamespace, addPod, addStatefulSet, podsOf } from './workloads';

export type { BalancerSpec, TargetGroupSpec } from './balancers';
export type { GroupSpec, SandboxNode } from './groups';
export type { HookSpec, QueueSpec } from './hooks';
export type { ServiceSpec } from './services';
export type { BudgetSpec, DeploymentSpec, PodSpec, ReplicatedSpec, StatefulSetSpec } from './workloads';

export type Builders = ReturnType<typeof buildersFor>;

/** Builders make no call that `aws.calls` or `proxy.calls` would show, and meet no injected fault. */
export function buildersFor(systems: Systems) {
  return {
    addGroup: addGroup.bind(undefined, systems),
    nodesOf: nodesOf.bind(undefined, systems),
    publishImage: publishImage.bind(undefined, systems),
    scaleIn: scaleIn.bind(undefined, systems),
    addNamespace: addNamespace.bind(undefined, systems),
    addPod: addPod.bind(undefined, systems),
    addDeployment: addDeployment.bind(undefined, systems),
    addStatefulSet: addStatefulSet.bind(undefined, systems),
    addDaemonSet: addDaemonSet.bind(undefined, systems),
    addBudget: addBudget.bind(undefined, systems),
    addService: addService.bind(undefined, systems),
    podsOf: podsOf.bind(undefined, systems),
    addQueue: addQueue.bind(undefined, systems),
    addHook: addHook.bind(undefined, systems),
    addTargetGroup: addTargetGroup.bind(undefined, systems),
    addClassicBalancer: addClassicBalancer.bind(undefined, systems),
  };
}
