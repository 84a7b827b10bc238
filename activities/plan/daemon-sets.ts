import type { Group } from '../../model/clients/aws';
import { nameOf, type Node } from '../../model/clients/kubernetes';
import { failingDaemonSets } from '../../model/cycle/readiness';
import type { Finding } from '../../model/plan/plan';
import type { Task } from '../runtime/task';

/** For each group, the UIDs of the DaemonSets that fail on it already, and that no replacement is to be blamed for. */
export async function findFailingDaemonSets({ cluster }: Task, groups: Group[], nodes: Node[]) {
  const [pods, daemonSets] = await Promise.all([cluster.pods.view(), cluster.daemonSets.view()]);
  const findings: Finding[] = [];
  const byGroup = groups.map(({ name, members }) => {
    const ids = new Set<string | undefined>(members.map(({ instanceId }) => instanceId));
    const own = nodes.filter(({ instanceId }) => ids.has(instanceId));
    const failing = failingDaemonSets(own, daemonSets.all(), (uid) => pods.at(uid));
    for (const { daemonSet, everywhere, trouble } of failing) {
      const subject = `DaemonSet ${nameOf(daemonSet)}${trouble ? ` (${trouble})` : ''}`;
      const message = everywhere
        ? `${subject} has no Ready pod on ${name} as it is, so replacements do not wait for one`
        : `${subject} fails on some nodes of ${name} as it is. A replacement on which it fails too would not count`;
      findings.push({ severity: 'warning', kind: 'daemonset-failing', message });
    }
    return failing.flatMap(({ daemonSet, everywhere }) => (everywhere ? daemonSet.uid : []));
  });
  return { byGroup, findings };
}
