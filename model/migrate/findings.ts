import type { Group } from '../clients/aws';
import { nameOf, type Node, type Pod } from '../clients/kubernetes';
import type { Selected } from '../cycle/selection';
import type { Finding } from '../plan/plan';
import { findingsOf, type Trouble } from '../plan/trouble';
import { sumBy, unique } from '../runtime/lists';
import { count, some } from '../runtime/text';
import { type Homeless, selectedKeys, TEMPLATE_TAG, templateLabels } from './destination';
import { instancesFor } from './migration';

const ARCH = 'kubernetes.io/arch';
/** Instance types of one size differ by a few percent in what they leave to pods. */
const SAME_SIZE = 0.9;

export interface Sides {
  sources: Group[];
  destination: Group;
  targets: Selected[];
  ratio: number;
}

const blocker = (kind: string, message: string): Finding => ({ severity: 'blocker', kind, message });
const warning = (kind: string, message: string): Finding => ({ severity: 'warning', kind, message });

/** A source's desired capacity and minimum once its targets have gone. */
export function sizeAfter({ name, desired, min }: Group, targets: Selected[]): { desired: number; min: number } {
  const left = Math.max(0, desired - targets.filter(({ group }) => group === name).length);
  return { desired: left, min: Math.min(min, left) };
}

/** The groups' settings that would stop a migration. It does not begin while there is one. */
export function limitsInTheWay({ sources, destination: to, targets, ratio }: Sides): Finding[] {
  const findings: Finding[] = [];
  const size = to.desired + instancesFor(targets.length, ratio);
  if (size > to.max) {
    const mend = `aws autoscaling update-auto-scaling-group --auto-scaling-group-name ${to.name} --max-size ${size}`;
    const problem = `${to.name} would have to grow from ${to.desired} to ${size}, and its maximum is ${to.max}`;
    findings.push(blocker('destination-maximum', `${problem}. Raise it: ${mend}`));
  }
  for (const { name, suspended, targetGroups, classicBalancers } of sources) {
    if (suspended.includes('Terminate')) {
      const problem = `Terminate is suspended on ${name}, so its nodes cannot leave`;
      findings.push(blocker('terminate-suspended', `${problem}. Resume it: aws autoscaling resume-processes`));
    }
    const missing = [...targetGroups, ...classicBalancers].filter(
      (each) => !to.targetGroups.includes(each) && !to.classicBalancers.includes(each),
    );
    if (missing.length > 0) {
      const problem = `${name} is attached to ${some(missing, 2)}, and ${to.name} is not, so its nodes would get no traffic`;
      findings.push(blocker('destination-balancer', `${problem}. Attach ${to.name} too, or detach ${name}`));
    }
  }
  return findings;
}

/** What may undo the migration afterwards. */
export function aftermath({ sources, destination: to, targets }: Sides): Finding[] {
  return sources.flatMap((group) => {
    const { name, min, suspended } = group;
    const after = sizeAfter(group, targets);
    const lowered =
      `The minimum of ${name} is lowered from ${min} to ${after.min}, and stays there; that of ${to.name} stays ${to.min}. ` +
      `Change it in whatever manages ${name} too, or that will launch nodes there again`;
    const regrowth =
      `An autoscaler may grow ${name} again, during the migration or after it, and the migration leaves such nodes alone. ` +
      `Take ${name} out of the autoscaler's groups first, or run the migration again and then set its maximum to ${after.desired}`;
    return [
      after.min < min ? warning('source-minimum', lowered) : [],
      suspended.includes('Launch') ? [] : warning('source-may-grow', regrowth),
    ].flat();
  });
}

export function homelessFindings(homeless: Homeless[], to: string): Finding[] {
  const troubleOf = (why: string): Trouble => [
    'blocker',
    'cannot-run-in-destination',
    `${why}, so it can run neither in ${to} nor on any other node that stays. Change the workload, or the nodes of ${to}`,
  ];
  return findingsOf(homeless.map(({ pod, why }) => ({ name: nameOf(pod), trouble: troubleOf(why) })));
}

/** How the destination's nodes differ from the old ones. `sample` is one of them, if there is any. */
export function differences({ destination: to, ratio }: Sides, old: Node[], pods: Pod[], sample?: Node): Finding[] {
  const labels = sample?.labels ?? templateLabels(to);
  const [before, after] = [unique(old.flatMap((node) => node.labels[ARCH] ?? [])), labels[ARCH]];
  const findings: Finding[] = [];
  if (after !== undefined && before.length > 0 && !before.includes(after)) {
    const problem = `The nodes of ${to.name} are ${after}, not ${some(before)}, and noderoll cannot tell which images run there`;
    findings.push(warning('architecture', `${problem}. Begin with --canary 1`));
  }
  if (!sample) return [...findings, unseen(to, pods)];

  const needed = Math.max(
    ...(['cpu', 'memory'] as const).map(
      (each) => sumBy(old, ({ allocatable }) => allocatable[each]) / old.length / sample.allocatable[each],
    ),
  );
  if (ratio < needed * SAME_SIZE) {
    const problem = `With ${count(ratio, 'instance')} of ${to.name} for each node, the cluster ends with less CPU or memory`;
    findings.push(warning('less-capacity', `${problem}. --ratio ${Math.ceil(needed * 100) / 100} would keep both`));
  }
  return findings;
}

function unseen(to: Group, pods: Pod[]): Finding {
  const known = templateLabels(to);
  const unknownKeys = (pod: Pod) => selectedKeys(pod).filter((key) => !(key in known));
  const choosy = pods.filter((pod) => unknownKeys(pod).length > 0);
  const keys = some(unique(choosy.flatMap(unknownKeys)));
  return warning(
    'destination-unseen',
    `${to.name} has no Ready node, so its nodes are taken to be like the old ones, but for its ${TEMPLATE_TAG} tags. ` +
      (choosy.length > 0
        ? `Whether they suit ${some(choosy.map(nameOf), 2)}, which select by ${keys}, is not known. `
        : '') +
      'The migration looks at a real one before each cordon. For a full plan, start one node there',
  );
}
