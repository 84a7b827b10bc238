import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { invoke } from '../../unit/cli/fixtures';

export const nodeGroup = (name, { cycleSettings = {}, ...spec } = {}, labels = {}) => ({
  apiVersion: 'noderoll.dev/v1',
  kind: 'NodeGroup',
  metadata: { name, labels },
  spec: { nodeGroupName: name, cycleSettings: { concurrency: 1, ...cycleSettings }, ...spec },
});

export const installNodeGroups = (rig) =>
  rig.sandbox.kube.apply(parse(readFileSync(join(__dirname, '../../../deploy/crds/nodegroups.yaml'), 'utf8')));

/** Runs the command line. Words with spaces in them go in `more`. */
export const cli = (rig, line, { more = [], stdin = '' } = {}) =>
  invoke([...line.split(' '), ...more], { env: rig.sandbox.env, stdin });

/** A Node with no kubelet, which is therefore not Ready. Returns what deletes it. */
export async function addStrayNode(rig, name, labels = {}, spec = {}) {
  await rig.sandbox.kube.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name, labels }, spec });
  return () => rig.sandbox.kube.delete(`/api/v1/nodes/${name}`);
}

/** A daily window in Gardener's form. */
export function windowBetween(from, to) {
  const timeOfDay = (time) => `${new Date(time).toISOString().slice(11, 19).replaceAll(':', '')}+0000`;
  return `${timeOfDay(from)} to ${timeOfDay(to)}`;
}

/** The first check made from now on that gives the NodeGroups these states. */
export async function checkWith(rig, schedule, states) {
  const since = new Date().toISOString();
  for (const limit = Date.now() + 120_000; ; await sleep(300)) {
    const { lastCheck, lastError } = await rig.noderoll.schedules.get(schedule);
    const found = Object.fromEntries(lastCheck?.verdicts.map(({ nodeGroup, state }) => [nodeGroup, state]) ?? []);
    if (lastCheck?.at > since && JSON.stringify(found) === JSON.stringify(states)) return lastCheck;
    if (Date.now() > limit) throw new Error(`The last check: ${lastError ?? JSON.stringify(lastCheck, null, 1)}`);
  }
}

/** When the stage's group was first written to, and when it was last. */
export function spanOf(stage) {
  const times = [...stage.awsCalls('CreateOrUpdateTags'), ...stage.awsCalls('DeleteTags')].map(({ time }) => time);
  return { from: times[0], to: times.at(-1) };
}
