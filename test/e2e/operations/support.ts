import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { CLI } from '../../support/workers';

export const SERVES_METRICS = { NODEROLL_METRICS_PORT: '0', NODEROLL_METRICS_ADDRESS: '127.0.0.1' };

/** Runs the built executable. */
export async function noderoll(rig, args: string[], env = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { env: { ...rig.sandbox.env, ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (data) => (output.stdout += data));
  child.stderr.on('data', (data) => (output.stderr += data));
  const [code] = await once(child, 'close');
  return { code, ...output };
}

/** A stage whose group belongs to a cluster of the same name, and so to workers and a task queue of its own. */
export const stageApart = (rig, name, group = {}) =>
  rig.stage(name, { ours: false, joins: true, tags: { [`kubernetes.io/cluster/${name}`]: 'owned' }, ...group });

export async function endpointsOf(rig, worker) {
  const line = await rig.sandbox.until('it listens', () => worker.lines.find((each) => each.includes('and probes')));
  const get = async (path) => {
    const response = await fetch(`http://127.0.0.1:${JSON.parse(line).port}${path}`);
    return { status: response.status, text: await response.text() };
  };
  /** Each sample's value, by its name and labels as they are served. */
  const samples = async () => {
    const lines = (await get('/metrics')).text.split('\n').filter((each) => /^\w/.test(each));
    return Object.fromEntries(lines.map((each) => [each.replace(/ \S+$/, ''), Number(each.split(' ').at(-1))]));
  };
  const samplesWhen = (test) =>
    rig.sandbox.until(`the metrics meet ${test}`, () => samples().then((all) => test(all) && all), {
      intervalMs: 300,
      timeoutMs: 120_000,
    });
  return { get, samples, samplesWhen };
}
