import { isLive } from '../../../model/clients/aws';
import { MINUTE } from '../../../model/runtime/duration';
import { GRACE_MS } from './model';
import type { Run } from './run';

// Each function gives the promises that are broken, in words. They read the cluster, the calls and the statuses only.

const unless = (holds: unknown, problem: string) => (holds ? [] : [problem]);

/** For the moment at which an activity has had its effect. `wereGone` are the nodes that were gone just before. */
export function brokenByCall(run: Run, name: string, argument, wereGone: unknown[]): string[] {
  const { model, stage } = run;
  if (name === 'isolateNode') return [...capacityProblems(run), ...etcdProblems(run)];
  if (name === 'drainNode') {
    const node = stage.cluster.node(argument.instanceId);
    const allowed = (argument.deleteBy ?? Infinity) >= model.deadlineOf(node);
    return unless(allowed, `Budgets hold: ${node.name} is drained by a deadline that nobody gave it`);
  }
  if (name !== 'terminateInstance' && name !== 'completeHooks') return [];
  const node = stage.cluster.node((argument.hooks?.[0] ?? argument).instanceId);
  if (!node.gone || wereGone.includes(node) || Date.now() >= model.deadlineOf(node)) return [];
  return [
    ...unless(node.pod.stopped, `Drained before gone: ${node.name} went with its pod`),
    ...unless(node.balancer === 'drained', `Drained before gone: ${node.name} went with its connections`),
  ];
}

function capacityProblems({ model, stage: { cluster } }: Run): string[] {
  if (model.undoRefused) return [];
  const serving = cluster.nodes.filter((node) => !node.gone && node.ready && !node.cordoned).length;
  const lost = cluster.nodes.filter((node) => model.of(node).disturbed).length;
  const least = model.size - lost - model.allowedDip;
  return unless(serving >= least, `Capacity first: ${serving} nodes serve, and ${least} should`);
}

function etcdProblems({ model, stage: { cluster } }: Run): string[] {
  const isOurDoing = (node) => !model.of(node).noticed && !model.undoRefused;
  const out = cluster.nodes.filter((node) => node.hostsEtcd && node.mark && !node.gone && isOurDoing(node));
  return unless(out.length <= 1, 'Two members of etcd are being retired at once');
}

const harmDoneTo = (node) => JSON.stringify({ podStopped: !!node.pod.stopped, gone: node.gone });

/** For any moment: work that has said that it is paused does nothing more. */
export function brokenPauses({ model, stage: { cluster } }: Run): string[] {
  return cluster.nodes.flatMap((node) => {
    const { heldAs = harmDoneTo(node) } = model.of(node);
    return unless(
      heldAs === harmDoneTo(node),
      `A pause holds: ${node.name} went from ${heldAs} to ${harmDoneTo(node)}`,
    );
  });
}

const isDue = (deadline: number) => deadline > Date.now() + MINUTE && deadline < Date.now() + GRACE_MS;
const isPastPausing = ({ phase, endedAt }) => endedAt || /Healing|Restoring|Terminating/.test(phase);

/** What has to come true without further help. The nodes whose work is paused are noted, for `brokenPauses`. */
export async function outstanding(run: Run): Promise<string[]> {
  const { model, stage } = run;
  const problems: string[] = [];
  const held = [];

  const cycle = model.cycle && (await run.statusOf(model.cycle));
  if (cycle && !isPastPausing(cycle) && (model.cyclePaused || model.frozen)) {
    problems.push(...unless(cycle.paused, `A command takes effect: ${cycle.id} is not paused`));
    held.push(
      ...cycle.nodes
        .map(({ instanceId }) => stage.cluster.node(instanceId))
        .filter((node) => !model.of(node).disturbed),
    );
  }
  if (cycle) problems.push(...silences(cycle));

  const running = await run.running();
  for (const node of stage.cluster.nodes.filter((each) => !each.gone && running.includes(stage.idOf(each)))) {
    const { imposed, noticed, pausedRun } = model.of(node);
    const status = await run.statusOf(stage.idOf(node));
    if (status.endedAt) continue;
    problems.push(...silences(status));

    const isHeldByGate = node.hostsEtcd && !imposed;
    if (isDue(Date.parse(status.nodes[0].deadline)) && !status.paused && !isHeldByGate) {
      problems.push(
        ...unless(node.pod.stopped, `A deadline never skips the drain: the pod of ${node.name} loses its grace`),
      );
    }
    const isPersons = status.causes.every((cause) => cause.startsWith('noderoll'));
    if (!noticed && !isPastPausing(status) && (pausedRun === status.startedAt || (model.frozen && isPersons))) {
      problems.push(...unless(status.paused, `A command takes effect: ${status.id} is not paused`));
      if (pausedRun) held.push(node);
    }
    if (imposed) problems.push(...unless(!status.paused, `${status.id} is paused, though AWS is taking it`));
  }
  if (problems.length === 0) for (const node of held) model.of(node).heldAs ??= harmDoneTo(node);
  return problems;
}

function silences({ id, message, nodes, paused, endedAt }): string[] {
  const blocked = endedAt || paused ? [] : nodes.filter((node) => node.blocked);
  return [
    ...unless(message, `Never silent: ${id} has no message`),
    ...blocked.flatMap(({ name, waitingFor, since, timesOutAt, deadline }) =>
      unless(
        waitingFor.length > 0 && since && (timesOutAt ?? deadline),
        `Never silent: ${id} does not say why or how long ${name} waits`,
      ),
    ),
  ];
}

/** For when all work has ended. `results` are the final statuses. */
export function leftBehind({ model, stage: { cluster } }: Run, results): string[] {
  const notes = results.flatMap((result) => result.notes).join('\n');
  const problems = cluster.nodes.flatMap((node) => {
    if (node.gone) return unless(!node.exists || model.of(node).imposed, `the Node of ${node.name}`);
    if (model.undoRefused && notes.includes(node.name)) return [];
    return [
      ...unless(!node.mark && !node.tainted && !node.shielded, `marks on ${node.name}`),
      ...unless(!node.cordoned || model.of(node).mayStayCordoned, `the cordon of ${node.name}`),
      ...unless(node.balancer === 'serving', `${node.name} out of its load balancer`),
      ...unless(isLive(node), `${node.name} in the state ${node.state}`),
    ];
  });
  const surplus = cluster.desired - model.desired;
  problems.push(
    ...unless(!cluster.claimed, "the group's tags"),
    ...unless(surplus >= -model.shrinks, `desired capacity ${-surplus} too low`),
    ...unless(
      surplus <= 0 || /too large|extra instance/.test(notes),
      `desired capacity ${surplus} too high, unannounced`,
    ),
  );
  const kept = results
    .filter(({ kind, phase }) => kind === 'cycle' && phase === 'Successful')
    .flatMap(({ id, nodes }) =>
      nodes.flatMap(({ instanceId, name }) =>
        unless(cluster.node(instanceId).gone, `${id} is Successful, and ${name} still runs`),
      ),
    );
  return [...problems.map((problem) => `Nothing left behind: ${problem}`), ...kept];
}
