import { nameOf, type Node, type Pod } from '../clients/kubernetes';
import { admits, tolerates } from '../cycle/placement';
import { RETIRING_PREFERENCE } from '../retirement/marks';
import { canReturn, isAwaited, isMovable, isReplicated, isSpared } from '../retirement/pods';
import { protectionOf } from '../retirement/protection';
import { isLocalTo } from '../retirement/volumes';
import { groupBy } from '../runtime/lists';
import { troubleOfHold, type WebhookOf } from './holds';
import { type Job, troubleOfJob } from './jobs';
import type { ClusterState } from './model-cluster';
import type { Finding } from './plan';
import type { Incident, Work } from './model-drain';
import { findingsOf, type Trouble } from './trouble';

export interface PlannedWork extends Work {
  /** A cycle goes on from a node only when its workloads are back. */
  awaitsWorkloads: boolean;
  /** A termination grace period ends every wait of a drain. */
  hasDeadline: boolean;
}

export interface ForecastFacts extends ClusterState {
  now: number;
  /** The nodes to be drained. */
  targets: Node[];
  /** What happened when that was modelled. */
  incidents: Incident[];
  replicasOf: (uid: string) => number | undefined;
  jobOf: (uid: string) => Job | undefined;
  webhookOf: WebhookOf;
  /** What pod surge would do about an incident, or why it does not. */
  adviceFor?: (incident: Incident) => string | undefined;
}

/** What would block or hurt, grouped by cause. */
export function forecast(work: PlannedWork, facts: ForecastFacts): Finding[] {
  const { policy } = work;
  const names = new Set<string | undefined>(facts.targets.map(({ name }) => name));
  const evicted = facts.pods.filter(
    (pod) =>
      names.has(pod.nodeName) &&
      isMovable(pod, policy) &&
      !pod.deletion &&
      !isAwaited(pod, policy, facts.now) &&
      !isSpared(pod, policy, facts.now),
  );
  const ofOwner = groupBy(evicted, ({ owner }) => owner?.uid);
  const about = (pod: Pod, troubles: (Trouble | undefined | false)[]) =>
    troubles.flatMap((trouble) => (trouble ? { name: nameOf(pod), trouble } : []));
  const annotated = policy.doNotDisrupt === 'Await' ? facts.targets : [];

  return findingsOf([
    ...annotated.flatMap(({ name, annotations }) => {
      const key = protectionOf(annotations);
      const what = `the node is annotated ${key ?? ''}. Remove that, or leave the node out`;
      return key ? { name, trouble: unlessOverridden(['blocker', 'do-not-disrupt', what], work) } : [];
    }),
    ...facts.incidents.flatMap((incident) => {
      const [severity, kind, what] = troubleOfIncident(incident, work, facts);
      const advice = facts.adviceFor?.(incident);
      return about(incident.pod, [[severity, kind, advice === undefined ? what : `${what}. ${advice}`]]);
    }),
    ...evicted.flatMap((pod) => about(pod, lossesOf(pod, ofOwner.get(pod.owner?.uid)?.length ?? 1, work, facts))),
    ...facts.pods.flatMap((pod) => about(pod, [isPendingNear(pod, facts.targets) && troubleOfPending(pod)])),
  ]);
}

function unlessOverridden([severity, kind, what]: Trouble, { hasDeadline }: PlannedWork): Trouble {
  if (severity === 'warning' || !hasDeadline) return [severity, kind, what];
  return ['warning', kind, `${what}. The termination grace period would override this`];
}

function troubleOfIncident(incident: Incident, work: PlannedWork, facts: ForecastFacts): Trouble {
  const { pod } = incident;
  switch (incident.is) {
    case 'held':
      return unlessOverridden(troubleOfHold(incident.obstacle, incident.reason, facts.webhookOf), work);
    case 'outage':
      return facts.replicasOf(pod.owner?.uid ?? '') === 1
        ? ['warning', 'single-replica', 'the only replica of its workload, which would be down while it moves']
        : ['warning', 'outage', 'its workload would have no other Ready pod, and be down while it moves'];
    case 'no-successor':
      return [
        work.awaitsWorkloads ? 'blocker' : 'warning',
        'no-successor',
        `its StatefulSet would not make it again while ${nameOf(incident.behind)} is not Ready. Mend that pod first`,
      ];
    case 'no-room-yet':
      return [
        'warning',
        'no-room',
        'no other node would have room for it, so it would be Pending until the replacement',
      ];
    case 'no-room':
      return troubleOfNoRoom(pod, work, facts);
  }
}

function troubleOfNoRoom(pod: Pod, work: PlannedWork, facts: ForecastFacts): Trouble {
  const isAwaitedBack = work.awaitsWorkloads && isReplicated(pod);
  const claims = pod.claims.map((name) => nameOf({ ...pod, name }));
  const volumes = facts.volumes.filter(({ claim = '' }) => claims.includes(claim));
  const home = facts.targets.find((node) => volumes.some((volume) => isLocalTo(volume, node)));
  if (home && work.keepsMachine) {
    return ['warning', 'local-volume', 'its volume is on this node, so it would be Pending until the uncordon'];
  }
  if (home) {
    const hasPeers = facts.pods.some(({ owner, nodeName }) => owner?.uid === pod.owner?.uid && nodeName !== home.name);
    const what = 'would be Pending until its claim and the pod are deleted, since its volume goes with the node';
    return isAwaitedBack && hasPeers
      ? ['blocker', 'local-volume', `${what}. The cycle would wait for that, to spare the other replicas' data`]
      : ['warning', 'local-volume', what];
  }
  const what = 'no node would have room for it, or admit it, so it would stay Pending unless an autoscaler adds one';
  return isAwaitedBack
    ? ['blocker', 'no-room', `${what}, and the cycle would fail. Add a node that fits it, or free some room`]
    : ['warning', 'no-room', what];
}

function lossesOf(
  pod: Pod,
  ofItsOwner: number,
  work: PlannedWork,
  facts: ForecastFacts,
): (Trouble | undefined | false)[] {
  const { owner, namespace } = pod;
  const mayReturn = canReturn(pod) && !pod.pinnedBy && tolerates(pod.placement.tolerations, RETIRING_PREFERENCE);
  const then = work.keepsMachine ? 'stay' : 'stop with the machine';
  return [
    !owner && !pod.surge && ['warning', 'no-controller', 'has no controller, so nothing would start it again'],
    pod.localData && ['warning', 'local-data', 'would lose the data in its emptyDir'],
    owner?.kind === 'Job' && troubleOfJob(nameOf({ ...owner, namespace }), facts.jobOf(owner.uid), ofItsOwner),
    pod.unsafeToEvict && [
      'warning',
      'not-safe-to-evict',
      'annotated safe-to-evict=false, which binds only the autoscaler. To wait for it, annotate it karpenter.sh/do-not-disrupt=true',
    ],
    mayReturn && [
      'warning',
      'may-return',
      `tolerates every taint, so it may come back. It would then ${then}, or hold up the work if its budget cannot spare it`,
    ],
  ];
}

/** It would compete for room with the pods of these nodes. */
const isPendingNear = (pod: Pod, targets: Node[]) =>
  pod.trouble === 'Unschedulable' && !pod.deletion && targets.some((node) => admits(node, pod.placement));

function troubleOfPending({ troubleMessage = 'no node fits' }: Pod): Trouble {
  return ['warning', 'pending', `already Pending, before anything is drained: ${troubleMessage}`];
}
