import type { GroupSource, LaunchSource, Machine, Member } from '../clients/aws';
import { nameOf, type Node, type Pod } from '../clients/kubernetes';
import { formatDuration } from '../runtime/duration';
import { unique } from '../runtime/lists';

const NEEDS_UPDATE = 'kops.k8s.io/needs-update';
export const REVISION_LABEL = 'controller-revision-hash';
/** Something that a group would launch now: its version is a number, and its image is an id. */
export type Launch = GroupSource;

/** An `OnDelete` DaemonSet, whose pods keep their revision for as long as their node lives. */
export interface Rollout {
  namespace: string;
  name: string;
  uid: string;
  revision: string;
}

export interface DriftFacts {
  member: Member;
  machine?: Machine;
  node?: Node;
  pods: Pod[];
  /** Empty when they cannot be read. Nothing is then taken for stale on their account. */
  launches: Launch[];
  rollouts: Rollout[];
  maxAgeMs?: number;
  now: number;
}

/** Why an instance needs an update. Empty when it does not. */
export function driftOf({ member, machine, node, pods, launches, rollouts, maxAgeMs, now }: DriftFacts): string[] {
  const isBehind = ({ uid, revision }: Rollout) =>
    pods.some(
      (pod) => pod.owner?.uid === uid && !pod.deletion && (pod.labels[REVISION_LABEL] ?? revision) !== revision,
    );
  const isOld = machine !== undefined && maxAgeMs !== undefined && now - machine.launchedAt > maxAgeMs;
  return [
    launchDrift(member, machine, launches) ?? [],
    rollouts.filter(isBehind).map((rollout) => `its pod of DaemonSet ${nameOf(rollout)} is of an older revision`),
    isOld ? `it is older than ${formatDuration(maxAgeMs)}` : [],
    node && NEEDS_UPDATE in node.annotations ? `its Node is annotated ${NEEDS_UPDATE}` : [],
  ].flat();
}

/** How an instance differs from what its group would launch now, if it does. */
export function launchDrift(member: Member, machine: Machine | undefined, launches: Launch[]): string | undefined {
  const forType = launches.filter(({ instanceType }) => instanceType === member.instanceType);
  const candidates = forType.length > 0 ? forType : launches;
  const source = sourceOf(member, machine);
  const ofTemplate = candidates.filter(({ id }) => id === source?.id);
  const ofVersion = ofTemplate.filter(({ version }) => version === source?.version || isAlias(source?.version));
  const ofImage = ofVersion.filter(({ image }) => image === undefined || image === machine?.image);
  const wanted = ofImage[0] ?? ofVersion[0] ?? ofTemplate[0] ?? candidates[0];
  if (!wanted) return undefined;
  if (source?.id !== wanted.id) return `it was not launched from launch ${wanted.kind} ${wanted.name}`;
  // An alias says nothing of the version that it stood for at the launch, and a guess could cycle for ever.
  if (source.version !== wanted.version && !isAlias(source.version)) {
    return `it has version ${source.version ?? 'none'} of launch template ${wanted.name}, not ${wanted.version ?? ''}`;
  }
  if (!machine?.image || !wanted.image || machine.image === wanted.image) return undefined;
  return `it has image ${machine.image}, and the template now resolves to ${wanted.image}`;
}

export const isAlias = (version: string | undefined) => version?.startsWith('$') ?? false;

/** EC2 tags an instance with its template's number, also where its group reports an alias or nothing. */
export function sourceOf({ source }: Pick<Member, 'source'>, machine: Machine | undefined): LaunchSource | undefined {
  const id = machine?.tags['aws:ec2launchtemplate:id'];
  if (id === undefined || (source && !isAlias(source.version))) return source;
  return { id, version: machine?.tags['aws:ec2launchtemplate:version'] };
}

/** In words, which change exactly when the launches do. Unset when they cannot be read. */
export function describeLaunches(launches: Launch[]): string | undefined {
  const words = ({ name, version, image }: Launch) =>
    `${name}${version ? ` version ${version}` : ''}${image ? ` (${image})` : ''}`;
  return unique(launches.map(words)).sort().join(', ') || undefined;
}
