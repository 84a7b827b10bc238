import type { Node } from '../clients/kubernetes';
import { retirementMarkOf } from '../retirement/marks';
import type { Finding } from '../plan/plan';
import { count, some } from '../runtime/text';

/** Something that may lose only one member at a time: an etcd, or the control plane itself. */
export interface Quorum {
  /** The coordinator's lock on it. */
  key: string;
  title: string;
  /** How many members it should have. */
  size: number;
  members: QuorumMember[];
  /** What is wrong with it as a whole. */
  faults: string[];
  /** What is wrong with it as a whole, but would follow from any one member being down. */
  symptoms: string[];
  /** Why its members' health cannot be read, if it cannot. */
  unreadable?: string;
  /** Its members are replaced with their nodes, and do not move to others. */
  onControlPlane: boolean;
  /** Set where a snapshot is taken before a member moves. */
  sidecar?: Sidecar;
}

export interface QuorumMember {
  name: string;
  /** Of the node that it runs on. */
  instanceId?: string;
  address?: string;
  leader: boolean;
  /** Why it is not healthy. */
  problem?: string;
  /** The workflow that is taking its node out. */
  movedBy?: string;
}

export interface Sidecar {
  namespace: string;
  port: number;
  tls?: { serverName: string; caSecret: string; caKeys: string[] };
}

/** What a retirement means to do, as far as a quorum is concerned. */
export interface Disturbance {
  instanceId: string;
  consent: boolean;
  /** It has passed the gate before, so its own members may be down because of it. */
  begun?: boolean;
  /** It goes because it is broken. */
  broken?: boolean;
  /** No replacement will come. */
  shrink?: boolean;
}

const CONSENT = 'To go ahead all the same, set acceptEtcdRisk (--accept-etcd-risk)';

export const membersOn = ({ members }: Quorum, instanceId: string) =>
  members.filter((member) => member.instanceId === instanceId);

export const moverOf = (node: Node | undefined) => node && retirementMarkOf(node.annotations)?.workflow;

/** Why the disturbance needs consent that it lacks, if it does. Waiting would not help. */
export function refusalOf(quorum: Quorum, { instanceId, consent, shrink }: Disturbance): string | undefined {
  const risk = riskOf(quorum, instanceId, shrink);
  return risk === undefined || consent ? undefined : `${risk}. ${CONSENT}`;
}

function riskOf(quorum: Quorum, instanceId: string, shrink = false): string | undefined {
  const { title, size, unreadable } = quorum;
  const leaving = membersOn(quorum, instanceId).map(({ name }) => name);
  if (size - leaving.length <= size / 2) {
    return `${title} has ${count(size, 'member')}, and would go down without ${some(leaving)}`;
  }
  if (shrink && quorum.onControlPlane) return `${title} would lose ${some(leaving)} for good`;
  return unreadable === undefined ? undefined : `the health of ${title} cannot be read: ${unreadable}`;
}

/**
 * What has to change before the instance may be disturbed. Every member must be healthy; but with consent, once begun
 * or on a broken node, those on the instance need not be, since replacing a broken member costs nothing more.
 */
export function obstaclesTo(quorum: Quorum, { instanceId, consent, begun, broken }: Disturbance): string[] {
  const own = membersOn(quorum, instanceId);
  const excused = (consent || begun === true || broken === true) && own.some(({ problem }) => problem !== undefined);
  const others = quorum.members.filter((member) => !own.includes(member));
  const moved = others.flatMap(({ name, movedBy }) => (movedBy ? `${name} is being moved by ${movedBy}` : []));
  return [
    ...moved.map((line) => `${quorum.title}: ${line}`),
    ...problemsOf(excused ? { ...quorum, symptoms: [] } : quorum, excused ? others : quorum.members),
  ];
}

/** What keeps it from being whole again. Without consent, health that cannot be read is missing too. */
export function stillMissing(quorum: Quorum, consent: boolean): string[] {
  const { title, unreadable } = quorum;
  const unknown = unreadable === undefined || consent ? [] : [`${title}: ${unreadable}`];
  return [...problemsOf(quorum, quorum.members), ...unknown];
}

function problemsOf({ title, size, members, faults, symptoms }: Quorum, judged: QuorumMember[]): string[] {
  return [
    ...(members.length < size ? [`only ${members.length} of its ${count(size, 'member')} can be found`] : []),
    ...judged.flatMap(({ name, problem }) => (problem === undefined ? [] : `${name} ${problem}`)),
    ...faults,
    ...symptoms,
  ].map((line) => `${title}: ${line}`);
}

const leads = (quorum: Quorum, instanceId: string) => membersOn(quorum, instanceId).some(({ leader }) => leader);

/**
 * The members that an instance lets go first, if they are leaving too. One that follows in any etcd lets nobody go
 * first, so no two instances can wait for each other.
 */
export function followersOf(quorums: Quorum[], instanceId: string): QuorumMember[] {
  const etcds = quorums.filter(({ members }) => members.some(({ leader }) => leader));
  if (!etcds.every((quorum) => leads(quorum, instanceId))) return [];
  return etcds.flatMap(({ members }) => members.filter((member) => member.instanceId !== instanceId));
}

/** Otherwise keeps the order. Each leader that leaves early costs an election, and may hand on to another old node. */
export function leadersLast<T extends { instanceId: string }>(targets: T[], quorums: Quorum[]): T[] {
  const led = ({ instanceId }: T) => quorums.filter((quorum) => leads(quorum, instanceId)).length;
  return [...targets].sort((a, b) => led(a) - led(b));
}

/** What a plan says of a quorum that has members on these instances, which are in the order in which they go. */
export function findingsOf(quorum: Quorum, instanceIds: string[], consent: boolean, broken = false): Finding[] {
  const hosts = instanceIds.filter((id) => membersOn(quorum, id).length > 0);
  const [first] = hosts;
  if (first === undefined) return [];
  const findings: Finding[] = [];

  const obstacles = obstaclesTo(quorum, { instanceId: first, consent, broken }).join('; ');
  // Members that an operator looks after come and go, so their node waits. An unhealthy control plane stops the cycle.
  const [severity, outcome] = quorum.onControlPlane
    ? (['blocker', 'Mend that first'] as const)
    : (['warning', 'Its nodes wait until that has passed'] as const);
  if (obstacles) findings.push({ severity, kind: 'etcd-unhealthy', message: `${obstacles}. ${outcome}` });

  const risk = hosts.map((id) => riskOf(quorum, id)).find((each) => each !== undefined);
  if (risk && consent) findings.push({ severity: 'warning', kind: 'etcd-risk', message: `${risk}. That is accepted` });
  else if (risk) findings.push({ severity: 'blocker', kind: 'etcd-risk', message: `${risk}. ${CONSENT}` });

  const moving = hosts.flatMap((id) => membersOn(quorum, id));
  const leader = moving.find((member) => member.leader);
  const steps = [
    `${quorum.title}: ${moving.length} of its ${count(quorum.size, 'member')}, one node at a time`,
    ...(quorum.sidecar ? ['each after a full snapshot'] : []),
    ...(leader ? [`the leader ${leader.name} last`] : []),
  ];
  return [...findings, { severity: 'warning', kind: 'etcd-members', message: steps.join(', ') }];
}
