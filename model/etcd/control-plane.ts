import type { Group } from '../clients/aws';
import type { Node, Pod } from '../clients/kubernetes';
import { moverOf, type Quorum, type QuorumMember } from './quorum';
import { sum, unique } from '../runtime/lists';
import { isFinished } from '../retirement/pods';

const CONTROL_PLANE_KEY = 'control-plane';
export const CONTROL_PLANE_TAGS = ['k8s.io/role/control-plane', 'k8s.io/role/master'];
export const ETCD_TAG = 'k8s.io/etcd/';

const ROLE_LABELS = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'];
const COMPONENTS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

export const isControlPlaneNode = ({ labels }: Pick<Node, 'labels'>) =>
  ROLE_LABELS.some((label) => label in labels) || labels['kubernetes.io/role'] === 'master';

export const isTaggedControlPlane = ({ tags }: Pick<Group, 'tags'>) => CONTROL_PLANE_TAGS.some((tag) => tag in tags);

/** An instance that is, or should be, a control-plane node. */
export interface ControlPlaneInstance {
  instanceId: string;
  node?: Node;
  pods: Pod[];
}

const memberAt = ({ instanceId, node }: ControlPlaneInstance): QuorumMember => ({
  name: node?.name ?? instanceId,
  instanceId,
  leader: false,
  movedBy: moverOf(node),
});

export function controlPlaneQuorum(instances: ControlPlaneInstance[], groups: Group[], atLeast: number): Quorum {
  const runs = ({ pods }: ControlPlaneInstance, component: string) =>
    pods.some((pod) => pod.static && pod.name.startsWith(component));
  // A new node is Ready before its static pods show, so it must have whichever its peers have.
  const expected = COMPONENTS.filter((component) => instances.some((instance) => runs(instance, component)));
  const problemOf = (instance: ControlPlaneInstance) => {
    if (!instance.node) return 'has not joined the cluster';
    if (!instance.node.ready) return 'is not Ready';
    const absent = expected.find((component) => !runs(instance, component));
    if (absent) return `has no ${absent} pod`;
    const unready = instance.pods.find(
      (pod) => (pod.critical || pod.static) && !pod.ready && !pod.deletion && !isFinished(pod),
    );
    return unready && `has the critical pod ${unready.namespace}/${unready.name}, which is not ready`;
  };
  return {
    key: CONTROL_PLANE_KEY,
    title: 'the control plane',
    onControlPlane: true,
    faults: [],
    symptoms: [],
    size: Math.max(atLeast, instances.length, sum(groups.map(({ desired }) => desired))),
    members: instances.map((instance) => ({ ...memberAt(instance), problem: problemOf(instance) })),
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
  | { is: 'unanswered'; why: string }
  | { is: 'answered'; id: string; leader: boolean; clusterSize: number; problem?: string };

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

export function nodeEtcdQuorum(
  { name, volumes, answers }: NodeEtcd,
  instances: ControlPlaneInstance[],
  atLeast: number,
): Quorum {
  const answered = [...(answers?.values() ?? [])].filter((answer) => answer.is === 'answered');
  const declared = volumes.map(({ membership }) => membership.split(',').length);
  const known = Math.max(volumes.length, ...declared, ...answered.map(({ clusterSize }) => clusterSize));
  const size = Math.max(atLeast, answered.length > 0 || volumes.length > 0 ? known : instances.length);

  // Once every member has answered, a node that does not has none.
  const complete = unique(answered.map(({ id }) => id)).length >= size;
  const members = instances.flatMap((instance): QuorumMember[] => {
    const answer = answers?.get(instance.instanceId);
    if (answer?.is === 'answered') return [{ ...memberAt(instance), leader: answer.leader, problem: answer.problem }];
    const problem = answer && answered.length > 0 ? `does not answer: ${answer.why}` : undefined;
    return complete ? [] : [{ ...memberAt(instance), problem }];
  });
  const isInPlace = ({ attachedTo }: EtcdVolume) => instances.some(({ instanceId }) => instanceId === attachedTo);
  const attachmentOf = ({ id, attachedTo }: EtcdVolume) =>
    `volume ${id} is ${attachedTo ? `still attached to ${attachedTo}` : 'not attached'}`;
  return {
    key: `etcd/${name}`,
    title: `etcd ${name}`,
    size,
    members,
    onControlPlane: true,
    faults: [],
    symptoms: volumes.filter((volume) => !isInPlace(volume)).map(attachmentOf),
    unreadable: answered.length > 0 ? undefined : whyUnreadable(name, answers),
  };
}

function whyUnreadable(name: string, answers: NodeEtcd['answers']): string {
  if (!answers) return `the worker's --etcd-endpoints has no entry for ${name}`;
  const [first] = answers.values();
  return `no member answers${first?.is === 'unanswered' ? ` (${first.why})` : ''}`;
}
