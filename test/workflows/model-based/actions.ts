import { isLive } from '../../../model/clients/aws';
import { HOUR, MINUTE, SECOND } from '../../../model/runtime/duration';
import { hasEnded } from '../../../model/status/status';
import type { Random } from '../../../sandbox/random';
import { CHECK } from '../harness';
import { EVENTS, FAILURES } from './events';
import type { Step } from './step';

const DEADLINES_MS = [3 * HOUR, 10 * MINUTE, 10 * MINUTE, SECOND];

const duration = (ms?: number) => ms && `${ms}ms`;
const isOver = (status) => !status || hasEnded(status.phase) || /Healing|Restoring|Terminating/.test(status.phase);

const CAUSES = {
  async cycle(step: Step) {
    const { stage, model, random } = step;
    if (step.runningCycle) return;
    const graceMs = step.rarely(random.pick(DEADLINES_MS));
    const options = {
      name: `roll-${model.cycles.length + 1}`,
      strategy: random.pick(['Surge', 'Surge', 'Detach', 'TerminateFirst']),
      concurrency: random.between(1, 2),
      failureTolerance: random.between(0, 1),
      canary: step.rarely(1),
      terminationGracePeriod: duration(graceMs),
    };
    const preTerminationChecks = step.rarely([]) ?? [CHECK];
    step.log(options, { checks: preTerminationChecks.length });
    model.mayMove();
    for (const node of stage.cluster.nodes) model.of(node).pausedRun = undefined;
    model.terminatesFirst = options.strategy === 'TerminateFirst';
    if (model.terminatesFirst) model.allowedDip += options.concurrency;
    model.cycleDeadline = Math.min(model.cycleDeadline, Date.now() + (graceMs ?? Infinity));
    model.cyclePaused = false;
    model.cycles.push(await stage.cycle(options, { preTerminationChecks }));
  },

  drain: (step: Step) => request(step, 'drain'),
  retire: (step: Step) => request(step, 'retire', step.rarely(true)),

  async hook(step: Step) {
    const node = step.pickNode(isLive);
    const options = { withinMs: step.random.pick(DEADLINES_MS), desiredBy: step.random.pick([0, -1]) };
    if (!node) return;
    step.log(node.name, options);
    step.model.addCause(node, { noticed: true, imposed: true }, options.withinMs);
    step.model.desired += options.desiredBy;
    await step.stage.hook(node, options);
  },

  async spot(step: Step) {
    const [node, withinMs] = [step.pickNode(), step.random.pick(DEADLINES_MS)];
    if (!node) return;
    step.log(node.name, { withinMs });
    step.model.addCause(node, { noticed: true, imposed: true }, withinMs);
    await step.stage.join(node, { kind: 'interruption', id: 'spot', goal: 'leave', deadline: Date.now() + withinMs });
  },

  async rebalance(step: Step) {
    const [node, goal] = [step.pickNode(), step.random.pick(['cordon', 'drain'])];
    if (!node) return;
    step.log(node.name, goal);
    step.model.addCause(node, { noticed: true, mayStayCordoned: true });
    await step.stage.join(node, { kind: 'interruption', id: 'rebalance', goal });
  },
};

async function request(step: Step, action: 'drain' | 'retire', shrink?: boolean) {
  const { stage, model, random } = step;
  const [node, graceMs] = [step.pickNode(), random.pick([undefined, random.pick(DEADLINES_MS)])];
  if (!node || model.frozen) return;
  const options = { shrink, terminationGracePeriod: duration(graceMs), timeout: step.rarely('2s') };
  step.log(node.name, options);
  model.addCause(node, action === 'drain' ? { mayStayCordoned: true } : {}, graceMs);
  if (shrink) model.shrinks += 1;
  if ((await step.accepted(stage.noderoll[action](node.name, options))) && graceMs) expectDeadline(step, node, graceMs);
}

function expectDeadline(step: Step, node, withinMs: number) {
  const { model } = step;
  // A grace period stands still in a pause, and starts only once the node has passed the etcd gate.
  if (model.frozen || model.cyclePaused || node.hostsEtcd) return;
  step.expect(`${node.name} has its deadline`, async () => {
    const status = await step.statusOf(step.stage.idOf(node));
    return isOver(status) || status.paused || Date.parse(status.nodes[0].deadline) <= Date.now() + withinMs;
  });
}

/** A cycle that comes to the node later brings a new cause, which an earlier command does not touch. */
const hasAllItsCauses = ({ runningCycle }: Step, { causes }) => !runningCycle || causes.includes(runningCycle);

const COMMANDS = {
  async pause(step: Step) {
    const { id, node } = step.pickWork();
    if (!id) return;
    step.log(id);
    const receipt = await step.accepted(step.stage.noderoll.pause(id));
    if (!receipt) return;
    if (!node) step.model.cyclePaused = true;
    else if (hasAllItsCauses(step, receipt.before)) step.model.of(node).pausedRun = receipt.before.startedAt;
    if (node && step.model.of(node).imposed && !node.gone)
      step.fail(`A command takes effect: a pause of ${id} is accepted, though AWS is taking it`);
  },

  async resume(step: Step) {
    const { id, node } = step.pickWork();
    const asSignal = step.rarely(true);
    if (!id) return;
    step.log(id, { asSignal });
    step.model.mayMove();
    if (node) step.model.of(node).pausedRun = undefined;
    else step.model.cyclePaused = false;
    await step.accepted(asSignal ? step.stage.signal(id, 'resume') : step.stage.noderoll.resume(id));
  },

  async abort(step: Step) {
    const { id, node } = step.pickWork();
    const byCancelling = step.rarely(true);
    if (!id) return;
    step.log(id, { byCancelling });
    step.model.mayMove();
    const { noderoll, temporal } = step.stage;
    const sent = await step.accepted(byCancelling ? temporal.workflow.getHandle(id).cancel() : noderoll.abort(id));
    if (!sent || (node && (!sent.before || !hasAllItsCauses(step, sent.before)))) return;
    step.expect(`${id} is aborted`, async () => isOver(await step.statusOf(id)));
  },

  async set(step: Step) {
    const { id, node } = step.pickWork();
    const concurrency = step.random.between(1, 3);
    const options = step.random.pick([
      { timeout: '5h' },
      { timeout: '1s' },
      node ? { timeout: '4h' } : { concurrency },
    ]);
    if (!id) return;
    step.log(id, options);
    if (step.model.terminatesFirst && 'concurrency' in options) step.model.allowedDip += concurrency;
    await step.accepted(step.stage.noderoll.set(id, options));
  },

  async skip(step: Step) {
    const [node, id] = [step.pickNode(), step.runningCycle];
    if (!node || !id) return;
    step.log(id, node.name);
    if (!(await step.accepted(step.stage.noderoll.skip(id, node.name)))) return;
    step.expect(`${id} lets ${node.name} be`, async () => {
      const { phase } = (await step.statusOf(id)).nodes.find(({ name }) => name === node.name) ?? { phase: 'Done' };
      return /Skipped|Failed|Done|Terminating|Settling/.test(phase);
    });
  },

  async force(step: Step) {
    const node = step.pickNode((each) => step.running.includes(step.stage.idOf(each)));
    const withinMs = step.random.pick(DEADLINES_MS);
    if (!node) return;
    const id = step.random.pick([step.runningCycle, undefined]) ?? step.stage.idOf(node);
    step.log(id, node.name, { withinMs });
    const { deadline } = step.model.of(node);
    step.model.addDeadline(node, withinMs);
    const options = { reason: 'stuck', within: duration(withinMs) };
    if (await step.accepted(step.stage.noderoll.force(id, node.name, options))) expectDeadline(step, node, withinMs);
    else step.model.of(node).deadline = deadline;
  },

  async freezeOrUnfreeze(step: Step) {
    const { model, stage } = step;
    step.log(model.frozen ? 'unfreeze' : 'freeze');
    if (model.frozen) model.mayMove();
    await (model.frozen ? stage.noderoll.unfreeze() : stage.noderoll.freeze());
    model.frozen = !model.frozen;
  },
};

export const ACTIONS = { ...CAUSES, ...COMMANDS, ...EVENTS, ...FAILURES };

/** How often each is drawn. The others count once. */
const WEIGHTS = {
  cycle: 3,
  pause: 2,
  resume: 3,
  abort: 2,
  set: 2,
  force: 3,
  freezeOrUnfreeze: 2,
  toggleObstacle: 2,
  clearObstacles: 2,
  delay: 3,
};

/** Each seed leaves some actions out, so that the others meet more often. */
export function drawActions(random: Random): string[] {
  const chosen = Object.keys(ACTIONS).filter(
    (name) => /^(pause|resume|clearObstacles)$/.test(name) || random.between(0, 1),
  );
  return chosen.flatMap((name) => Array<string>(WEIGHTS[name] ?? 1).fill(name));
}
