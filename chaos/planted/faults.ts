/** A change to the source that breaks a promise or a capability, and the test that has to notice. */
export interface PlantedFault {
  breaks: string;
  /** Each text occurs exactly once in its file. */
  edits: [file: string, text: string, replacement: string][];
  test: [file: string, name: string];
  /** What the failure says, so that a test that fails for some other reason does not count. */
  caughtAs: RegExp;
}

export const PLANTED_FAULTS: Record<string, PlantedFault> = {
  capacity: {
    breaks: 'Capacity first: a replacement counts before it is ready',
    edits: [['activities/cycle/spares.ts', 'if (waitingFor) return { ...spare, waitingFor };', '']],
    test: ['e2e/cycle/cycle.test.ts', 'a replacement whose DaemonSet pod crashes does not count'],
    caughtAs: /CrashLoopBackOff.*"phase": "Successful"/s,
  },
  budgets: {
    breaks: 'Budgets hold: pods are deleted, whatever their budgets say',
    edits: [
      ['activities/retirement/evict.ts', "'POST', `${podPath(pod)}/eviction`, eviction", "'DELETE', podPath(pod), {}"],
    ],
    test: ['e2e/cycle/cycle.test.ts', 'replaces every node within its budgets'],
    caughtAs: /budget: .* fell to/,
  },
  drained: {
    breaks: 'Drained before gone: a node counts as empty at once',
    edits: [
      ['activities/retirement/drain.ts', 'if (pass.obstacles.length === 0)', 'if (true)'],
      ['activities/retirement/drain.ts', 'if (!isMarked(node, drain)) return false;', 'return true;'],
    ],
    test: ['e2e/intake/hooks.test.ts', 'a cycle of a group with a hook drains each node once'],
    caughtAs: /never finished shutting down/,
  },
  leftovers: {
    breaks: 'Nothing left behind: the cordon is not lifted',
    edits: [
      [
        'workflows/retirement/steps/cordon.ts',
        'restoreNode(run.instance, keepCordon)',
        'restoreNode(run.instance, true)',
      ],
    ],
    test: ['e2e/cycle/cycle.test.ts', 'an abort lifts our cordons'],
    caughtAs: /leftover: .* is left cordoned/,
  },
  crash: {
    breaks: 'Crash anywhere: a retry forgets that the attempt before it lowered desired capacity',
    edits: [['activities/retirement/instance.ts', 'if (effect) return effect;', '']],
    test: ['e2e/cycle/stale-reads.test.ts', 'though the reply to its decrement is lost'],
    caughtAs: /Somebody else took 1 extra instance/,
  },
  notices: {
    breaks: 'No notice lost: nothing is drained while Temporal is away',
    edits: [['worker/intake/drains-without-temporal.ts', 'earlier?.stop.abort();', 'return;']],
    test: ['e2e/intake/hooks.test.ts', 'without Temporal, a worker drains the nodes whose deadline is near'],
    caughtAs: /waiting until both are empty/,
  },
  ours: {
    breaks: 'Only ours: every group is taken for ours',
    edits: [['model/cycle/ownership.ts', 'return heldByUs || ', 'return true || ']],
    test: ['e2e/cycle/cycle.test.ts', "never touches another cluster's group"],
    caughtAs: /Resolved to value: "cycle.sandbox.foreign"/,
  },
  silent: {
    breaks: 'Never silent: a blocked drain names neither its pod nor its budget',
    edits: [
      [
        'activities/retirement/drain.ts',
        'facts.covered), step }',
        'facts.covered), waitingFor: [], reasons: [], step }',
      ],
    ],
    test: ['e2e/cycle/cycle.test.ts', 'naming the pod and the budget'],
    caughtAs: /Received string: .* timed out after 1s: Draining/,
  },
  plan: {
    breaks: 'The plan is true: it passes a budget that blocks',
    edits: [['model/plan/holds.ts', "['blocker', 'budget', whyExhausted", "['warning', 'budget', whyExhausted"]],
    test: ['e2e/cli/terminal.test.ts', 'a blocked cycle is foreseen'],
    caughtAs: /Nothing would block this cycle/,
  },
  'stale-reads': {
    breaks: 'Late answers: any read is taken for a current one',
    edits: [['activities/clients/aws/current-reads.ts', 'if (group && showsWrite(group))', 'if (group)']],
    test: ['e2e/cycle/stale-reads.test.ts', 'the raise gives the whole surplus back'],
    caughtAs: /Somebody else set the desired capacity/,
  },
  zones: {
    breaks: 'Zones: the group chooses where replacements are launched, although the cycle may',
    edits: [['activities/cycle/survey.ts', '!whyNotByZone(group, targets)', 'false']],
    test: ['e2e/cycle/changing-aws.test.ts', 'three nodes whose pods have zonal volumes'],
    caughtAs: /Expected: false\s+Received: true/,
  },
  balancers: {
    breaks: 'Load balancers: a replacement counts before it serves',
    edits: [
      [
        'activities/balancers/serving.ts',
        'return reason ? { ...spare, ...awaiting(reason) } : spare;',
        'return spare;',
      ],
    ],
    test: ['e2e/intake/hooks.test.ts', 'no node is cordoned until its replacement is healthy'],
    caughtAs: /unhealthy in target group.*"phase": "Successful"/s,
  },
  gates: {
    breaks: 'Health gates: a failed gate decides nothing',
    edits: [
      ['workflows/gates/health.ts', 'const { detail, at } = failed.latest;', "return cycle.end('Successful', '');"],
    ],
    test: ['workflows/gates/health.test.ts', 'the gates are read once more after the last node'],
    caughtAs: /\+ +"phase": "Successful"/,
  },
  rollback: {
    breaks: 'Rollback: the rejected version is not told from the good one',
    edits: [['model/rollback/choose.ts', 'const to = given ?? versions[0];', 'const to = given ?? rejected[0];']],
    test: ['unit/rollback/decisions.test.ts', 'one old version'],
    caughtAs: /x86 4>4/,
  },
  'pod-surge': {
    breaks: 'Pod surge: a pod is evicted before its successor is available',
    edits: [['model/pod-surge/steps.ts', 'if (lacking <= standIns.length)', 'if (true)']],
    test: ['e2e/pod-surge/pod-surge.test.ts', 'maxSurge and minReadySeconds hold'],
    caughtAs: /\+ +"available": [0-5],/,
  },
  broken: {
    breaks: 'Broken nodes: no brake holds',
    edits: [['model/broken/brakes.ts', 'if (policy.ignoreBrakes) return [];', 'return [];']],
    test: ['unit/broken/brakes.test.ts', '21 of a group of 100'],
    caughtAs: /Expected: "group"\s+Received: ""/,
  },
  migrate: {
    breaks: 'Migration: a node goes although the instance that replaces it was lost',
    edits: [
      ['workflows/migrate/sources.ts', 'if (!account) return drained;', 'return drained;'],
      ['workflows/cycle/termination-permits.ts', 'moved?.includes(target) ?? true', 'true'],
    ],
    test: ['e2e/cycle/changing-aws.test.ts', 'a drained node waits for an instance that the autoscaler took'],
    caughtAs: /Insufficient.*"phase": "Successful"/s,
  },
  rollout: {
    breaks: 'Rollouts: the stages go on although a cluster has failed',
    edits: [['model/rollout/decisions.ts', ' && !heldBy(state) && isFixed', ' && isFixed']],
    test: ['unit/rollout/decisions.test.ts', 'stops all that has not started'],
    caughtAs: /\+ +"starting"/,
  },
  rehearsal: {
    breaks: "Rehearsal: a snapshot keeps all of a container's fields",
    edits: [['model/rehearsal/allowlist.ts', 'const container = z.object({', 'const container = z.looseObject({']],
    test: ['e2e/rehearsal/rehearsal.test.ts', 'holds no environment, command or foreign annotation'],
    caughtAs: /Expected substring: not "hunter2"/,
  },
};
