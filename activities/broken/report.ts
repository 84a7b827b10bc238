import { type Group, isGone } from '../../model/clients/aws';
import type { CycleRequest } from '../../model/cycle/request';
import type { Selected } from '../../model/cycle/selection';
import { describeBrake } from '../../model/broken/brakes';
import { KEPT_FROM, KEPT_UNTIL } from '../../model/broken/kept';
import { conditionsAfter, DEFAULT_POLICY } from '../../model/broken/policy';
import { describeSymptom, isBroken } from '../../model/broken/symptoms';
import type { Finding } from '../../model/plan/plan';
import { formatDuration } from '../../model/runtime/duration';
import { count, some } from '../../model/runtime/text';
import type { GroupReport } from '../../model/schedule/inventory';
import { isoTime } from '../../model/status/status';
import type { Task } from '../runtime/task';
import { ClusterHealth } from './cluster-health';

/** For `groups`: adds what is broken by the default conditions, any brake, and the instances that are being kept. */
export async function addHealth(task: Task, reports: GroupReport[], afterMs: number | undefined): Promise<void> {
  const policy = { ...DEFAULT_POLICY, conditions: conditionsAfter(afterMs) };
  const [health, kept] = await Promise.all([
    ClusterHealth.read(task, []),
    task.fleet.listMachines('tag-key', [KEPT_UNTIL]),
  ]);
  const hosts = new Map(health.diagnose(policy).map((host) => [host.instanceId, host]));
  for (const report of reports) {
    for (const instance of report.instances) {
      const host = hosts.get(instance.id);
      if (!host?.symptom) continue;
      instance.unhealthy = {
        broken: isBroken(host, health.now),
        symptom: describeSymptom(host.symptom, health.now),
        brokenAt: isoTime(host.symptom.brokenAt),
        optOut: host.optOut,
      };
    }
    const [brake] = report.instances.some((each) => each.unhealthy) ? await health.brakes([report.name], policy) : [];
    if (brake) report.warnings.push(describeBrake(brake));
    const own = kept.filter((machine) => machine.tags[KEPT_FROM] === report.name && !isGone(machine));
    if (own.length > 0)
      report.kept = own.map(({ instanceId: id, state, tags }) => ({ id, state, until: tags[KEPT_UNTIL] ?? '' }));
  }
}

/** For a plan: the brakes, the pace, and what is done differently to dead nodes and kept instances. */
export async function forecastBroken(
  task: Task,
  { unhealthy: policy, keepInstanceMs }: CycleRequest,
  groups: Group[],
  targets: Selected[],
): Promise<Finding[]> {
  const findings: Finding[] = [];
  if (targets.length === 0) return findings;
  const warn = (kind: string, message: string) => findings.push({ severity: 'warning', kind, message });
  if (keepInstanceMs !== undefined) {
    const instances = count(targets.length, 'instance');
    warn('kept', `${instances} would be kept for inspection, and paid for, for ${formatDuration(keepInstanceMs)}`);
  }
  if (!policy) return findings;

  const names = groups.map(({ name }) => name);
  const [brake] = await (await ClusterHealth.read(task, names)).brakes(names, { ...policy, ignoreBrakes: false });
  if (brake && policy.ignoreBrakes) warn('brake-ignored', `The request overrides this brake: ${describeBrake(brake)}`);
  else if (brake) {
    const message = `${describeBrake(brake)}. To go ahead all the same, set ignoreBrakes (--ignore-brakes)`;
    findings.push({ severity: 'blocker', kind: 'brake', message });
  }
  const dead = targets.filter(({ broken }) => broken?.dead).map(({ name }) => name);
  if (dead.length > 0) {
    warn('dead-node', `${some(dead)}: no kubelet answers, so nothing is evicted. Pods move once the machine is off`);
  }
  if (targets.length > 1 && policy.paceMs > 0 && !policy.ignoreBrakes) {
    warn('pace', `Broken nodes go at least ${formatDuration(policy.paceMs)} apart, which the estimate leaves out`);
  }
  return findings;
}
