import { parseRolloutManifest, toRolloutSpec } from '../../../model/input';
import { advance, applySighting } from '../../../model/rollout/decisions';
import { applyCommand } from '../../../model/rollout/commands';
import { beginRollout, clustersOf } from '../../../model/rollout/state';
import { statusOfRollout } from '../../../model/rollout/status';

export const FIXED = { workers: 'workers version 2' };

export const manifest = (stages, request = {}) => ({
  apiVersion: 'noderoll.dev/v1',
  kind: 'Rollout',
  metadata: { name: 'june' },
  spec: {
    request: { nodeGroupName: 'workers', ...request },
    stages: stages.map((stage, at) => ({ name: `stage-${at + 1}`, ...stage })),
  },
});

/** A rollout's state, moved on by hand as its workflow would. */
export function rollout(stages, request = {}) {
  const spec = toRolloutSpec(parseRolloutManifest(manifest(stages, request)));
  const fixed = new Map(spec.stages.flatMap(({ clusters }) => clusters.map(({ name }) => [name, FIXED])));
  const state = beginRollout('rollout/june', spec, fixed, Date.now());
  const cluster = (name) => clustersOf(state).find((each) => each.name === name);
  const after = (change) => (change(), advance(state, Date.now()), self);
  const self = {
    state,
    cluster,
    after,
    status: () => statusOfRollout(state),
    steps: () => clustersOf(state).map(({ step }) => step.is),
    send: (command, argument = {}) => after(() => applyCommand(state, command, argument)),
    start: (name) =>
      after(() => {
        cluster(name).cycles.push({ id: `cycle/${name}/june-1`, runId: 'run', startedAt: Date.now(), told: 'run' });
        cluster(name).step = { is: 'cycling' };
      }),
    see(name, seen) {
      const stage = state.stages.find(({ clusters }) => clusters.includes(cluster(name)));
      return after(() => applySighting(state, stage, cluster(name), { launches: FIXED, ...seen }, Date.now()));
    },
    end: (name, fields = {}, seen = {}) =>
      self.see(name, {
        cycle: {
          phase: 'Successful',
          paused: false,
          holds: [],
          progress: { done: 1, total: 1 },
          strays: [],
          ...fields,
        },
        ...seen,
      }),
    read: (name, verdict) => self.see(name, { readings: [{ at: new Date().toISOString(), verdict, detail: 'so' }] }),
  };
  return after(() => undefined);
}
