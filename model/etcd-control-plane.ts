import type { Group } from './aws';
import type { Node, Pod } from './cluster';
import { moverOf, type Quorum, type QuorumMember } from './etcd';
import { sum, unique } from './lists';
import { isFinished } from './pods';

const CONTROL_PLANE_KEY = 'control-plane';
export const CONTROL_PLANE_TAGS = ['k8s.io/role/control-plane', 'k8s.io/role/master'];
export const ETCD_TAG = 'k8s.io/etcd/';

const ROLE_LABELS = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'];
const COMPONENTS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

export const isControlPlaneNode = ({ labels }: Pick<Node, 'labels'>) =>
  ROLE_LABELS.some((label) => label in labels) || labels['kubernetes.io/role'] === 'master';

export const isTaggedControlPlane = ({ tags }: Pick<Group, 'tags'>) => CONTROL_PLANE_TAGS.some((tag) => tag in tags);

/** An instance that is, or should be, a control-plane node. */
export interface Seat {
  instanceId: string;
  node?: Node;
  pods: Pod[];
}

const memberAt = ({ instanceId, node }: Seat): QuorumMember => ({
  name: node?.name ?? instanceId,
  instanceId,
  leader: false,
  movedBy: moverOf(node),
});

export function controlPlaneQuorum(seats: Seat[], groups: Group[], atLeast: number): Quorum {
  const runs = ({ pods }: Seat, component: string) => pods.some((pod) => pod.static && pod.name.startsWith(component));
  // A new node is Ready before its static pods show, so it must have whichever its peers have.
  const expected = COMPONENTS.filter((component) => seats.some((seat) => runs(seat, component)));
  const problemOf = (seat: Seat) => {
    if (!seat.node) return 'has not joined the cluster';
    if (!seat.node.ready) return 'is not Ready';
    const absent = expected.find((component) => !runs(seat, component));
    if (absent) return `has no ${absent} pod`;
    const sick = seat.pods.find(
      (pod) => (pod.critical || pod.static) && !pod.ready && !pod.deletion && !isFinished(pod),
    );
    return sick && `has the critical pod ${sick.namespace}/${sick.name}, which is not ready`;
  };
  return {
    key: CONTROL_PLANE_KEY,
    title: 'the control plane',
    onControlPlane: true,
    faults: [],
    symptoms: [],
    size: Math.max(atLeast, seats.length, sum(groups.map(({ desired }) => desired))),
    members: seats.map((seat) => ({ ...memberAt(seat), problem: problemOf(seat) })),
  };
}

/** A volume tagged `k8s.io/etcd/<etcd>: <member>/<all members>`. */
export interface EtcdVolume {
  id: string;
  etcd: string;
  /** The tag's value, such as `a/a,b,c`. */
  membership: string;
  attachedTo?: string;
}

/** What a member says of itself, or why it says nothing. */
export type Answer =
  { is: 'silent'; why: string } | { is: 'heard'; id: string; leader: boolean; clusterSize: number; problem?: string };

export interface NodeEtcd {
  name: string;
  volumes: EtcdVolume[];
  /** By instance. Unset when its endpoint is not configured. */
  answers?: Map<string, Answer>;
}

/** The names of the etcds on the control-plane nodes. With no sign of any, there is still one, of unknown health. */
export function nodeEtcdNames(volumes: EtcdVolume[], endpoints: Record<string, string>): string[] {
  const names = unique([...Object.keys(endpoints), ...volumes.map(({ etcd }) => etcd)]);
  return names.length > 0 ? names.sort() : ['main'];
}

export function nodeEtcdQuorum({ name, volumes, answers }: NodeEtcd, seats: Seat[], atLeast: number): Quorum {
  const heard = [...(answers?.values() ?? [])].filter((answer) => answer.is === 'heard');
  const declared = volumes.map(({ membership }) => membership.split(',').length);
  const known = Math.max(volumes.length, ...declared, ...heard.map(({ clusterSize }) => clusterSize));
  const size = Math.max(atLeast, heard.length > 0 || volumes.length > 0 ? known : seats.length);

  // Once every member has answered, a node that does not has none.
  const complete = unique(heard.map(({ id }) => id)).length >= size;
  const members = seats.flatMap((seat): QuorumMember[] => {
    const answer = answers?.get(seat.instanceId);
    if (answer?.is === 'heard') return [{ ...memberAt(seat), leader: answer.leader, problem: answer.problem }];
    const problem = answer && heard.length > 0 ? `does not answer: ${answer.why}` : undefined;
    return complete ? [] : [{ ...memberAt(seat), problem }];
  });
  const isSeated = ({ attachedTo }: EtcdVolume) => seats.some(({ instanceId }) => instanceId === attachedTo);
  const whereabouts = ({ id, attachedTo }: EtcdVolume) =>
    `volume ${id} is ${attachedTo ? `still attached to ${attachedTo}` : 'not attached'}`;
  return {
    key: `etcd/${name}`,
    title: `etcd ${name}`,
    size,
    members,
    onControlPlane: true,
    faults: [],
    symptoms: volumes.filter((volume) => !isSeated(volume)).map(whereabouts),
    unreadable: heard.length > 0 ? undefined : silenceOf(name, answers),
  };
}

function silenceOf(name: string, answers: NodeEtcd['answers']): string {
  if (!answers) return `the worker's --etcd-endpoints has no entry for ${name}`;
  const [first] = answers.values();
  return `no member answers${first?.is === 'silent' ? ` (${first.why})` : ''}`;
}
