import { setTimeout as sleep } from 'node:timers/promises';
import { toBudget, toPod } from '../../../activities/clients/kubernetes/convert';
import { verdictOn } from '../../../model/retirement/eviction';
import { paths } from '../../../sandbox';
import { build, draw, hasSettled } from './draw';

/** For how long a run has to be held up, with nothing stirring, to count as blocked. */
const QUIET_MS = 1500;
/** For how long nothing may stir before a run counts as held up by something that was not foretold. */
const PATIENCE_MS = 60_000;

/** The kinds of wait that each kind of blocker foretells. */
const WAITS = {
  budget: ['budget', 'budget-not-computed', 'pods-staying'],
  'two-budgets': ['budgets-overlap'],
  'do-not-disrupt': ['pods-protected'],
  pinned: ['pods-pinned'],
  'no-room': ['workload'],
  'pod-surge': ['surge-starting', 'surge-denied'],
};

/** Asks the API server about each pod, with a dry run, and compares the drain's own verdict. */
async function compareVerdicts({ kube, cluster }, stage) {
  const budgets = cluster.budgets.all().map(toBudget);
  const compare = async (raw) => {
    const verdict = verdictOn(toPod(raw), budgets);
    const ours = verdict.is === 'overlap' ? 500 : verdict.is === 'charged' && verdict.room === 0 ? 429 : 201;
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: raw.metadata.name } };
    const theirs = await kube.create(`${paths.pod(raw)}/eviction?dryRun=All`, eviction).then(
      () => 201,
      ({ status }) => status,
    );
    expect({ pod: raw.metadata.name, answer: ours }).toEqual({ pod: raw.metadata.name, answer: theirs });
  };
  await Promise.all(stage.pods().map(compare));
}

function commandsFor({ noderoll }, stage, { action, ...options }) {
  const { name } = stage.nodes[0];
  const request = { name: stage.name, groups: [stage.name], concurrency: 1, ...options };
  return {
    drain: [() => noderoll.planDrain(name, options), () => noderoll.drain(name, options)],
    retire: [() => noderoll.planRetire(name, options), () => noderoll.retire(name, options)],
    cycle: [() => noderoll.plan(request), (plan) => noderoll.cycle(request, { plan })],
  }[action];
}

/** Follows a run to its end, or until it has stood still at one of these kinds of wait. */
async function outcomeOf({ noderoll }, stage, id, foretold) {
  for (let last = { state: '', since: 0 }; ; await sleep(QUIET_MS / 3)) {
    const status = await noderoll.status(id);
    if (status.endedAt) return status.phase === 'Successful' ? 'ended' : status.message;
    const waits = status.nodes.flatMap(({ reasons = [] }) => reasons);
    // The scheduler rewrites a Pending pod's message whenever another seed adds a node, and that is no progress.
    const state = JSON.stringify([
      status.nodes.map(({ phase }) => phase),
      waits.map(({ kind }) => kind),
      stage.pods().map(({ metadata, spec }) => (spec.nodeName ? metadata.resourceVersion : metadata.uid)),
    ]);
    if (state !== last.state) last = { state, since: Date.now() };
    const isQuiet = Date.now() - last.since >= QUIET_MS && stage.pods().every(hasSettled);
    const isBlocked = isQuiet && waits.some(({ kind }) => foretold.includes(kind));
    if (!isBlocked && Date.now() - last.since < PATIENCE_MS) continue;
    await noderoll.abort(id);
    return isBlocked ? 'blocked' : `still waiting: ${JSON.stringify(status.nodes)}`;
  }
}

/** What the plan passes runs to its end, and what it calls a blocker blocks, for the reason that it gave. */
export function agreementCases(rig, seeds: number[], tally: (outcome: string) => unknown = () => undefined) {
  test.concurrent.each(seeds)('plan and run agree on the cluster of seed %i', async (seed) => {
    const drawn = draw(seed);
    const stage = await rig.stage(`seed-${seed}`, { nodes: drawn.nodes, zones: drawn.zones });
    if (drawn.work.podSurge) await rig.grant({ rbac: { podSurge: [stage.name] } });
    await build(rig, stage, drawn);
    await compareVerdicts(rig.sandbox, stage);
    const [makePlan, start] = commandsFor(rig, stage, drawn.work);

    const plan = await makePlan();
    const blockers = plan.findings.filter(({ severity }) => severity === 'blocker');
    const foretold = blockers.flatMap(({ kind }) => WAITS[kind] ?? []);
    const outcome = await outcomeOf(rig, stage, (await start(plan)).id, foretold);

    const expected = blockers.length > 0 ? 'blocked' : 'ended';
    tally(`${drawn.work.action} ${outcome === expected ? outcome : 'disagreed'}`);
    if (outcome !== expected) {
      const findings = plan.findings.map(({ severity, message }) => `${severity}: ${message}`);
      throw new Error(
        [`The plan foretold "${expected}", and the run: ${outcome}`, ...findings, JSON.stringify(drawn)].join('\n'),
      );
    }
  });
}
