import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

export const OUR_DEFINITIONS = join(__dirname, '..', '..', '..', 'deploy', 'crds');

/** Runs the real kubectl, and gives its output. A manifest, as an object or as text, goes to its input. */
export function kubectlOf(sandbox) {
  return async (args, input?) => {
    const own = ['--kubeconfig', sandbox.env.KUBECONFIG, '--cache-dir', join(sandbox.dir, 'kubectl')];
    const run = promisify(execFile)(sandbox.programs.kubectl, [...own, ...args.split(' ')]);
    run.child.stdin.end(typeof input === 'object' ? JSON.stringify(input) : input);
    return (await run).stdout;
  };
}

const [text, integer] = [{ type: 'string' }, { type: 'integer' }];
const time = { type: 'string', format: 'date-time' };
const object = (properties, required = []) => ({ type: 'object', properties, required });
const listOf = (items) => ({ type: 'array', items });
const node = object({ name: text, providerId: text, nodeGroupName: text, privateIp: text }, [
  'name',
  'providerId',
  'nodeGroupName',
]);
const cycleSettings = object({ method: { ...text, enum: ['Drain', 'Wait'] }, concurrency: integer }, ['method']);

const definition = (kind, plural, shortName, spec, status) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.atlassian.com` },
  spec: {
    group: 'atlassian.com',
    scope: 'Namespaced',
    names: { kind, plural, shortNames: [shortName] },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: object({ spec, status }) } }],
  },
});

/** Shaped as Cyclops' are: no status subresource, some required fields, and unknown ones dropped. */
export const CYCLOPS_DEFINITIONS = [
  definition(
    'CycleNodeRequest',
    'cyclenoderequests',
    'cnr',
    object(
      {
        nodeGroupName: text,
        nodeNames: listOf(text),
        selector: object({ matchLabels: { type: 'object', additionalProperties: text } }),
        cycleSettings,
      },
      ['nodeGroupName', 'selector', 'cycleSettings'],
    ),
    object(
      {
        ...{ phase: text, message: text, activeChildren: integer, numNodesCycled: integer },
        ...{ currentNodes: listOf(node), nodesToTerminate: listOf(node), nodesAvailable: listOf(node) },
      },
      ['phase', 'message'],
    ),
  ),
  definition(
    'CycleNodeStatus',
    'cyclenodestatuses',
    'cns',
    object({ nodeName: text, cycleSettings }, ['nodeName', 'cycleSettings']),
    object({ phase: text, message: text, currentNode: node, startedTimestamp: time, timeoutTimestamp: time }, [
      'phase',
      'message',
      'currentNode',
    ]),
  ),
];

/** A stage's CycleNodeRequest, named after it. */
export function requestOn(rig, stage, group = 'noderoll.dev', { name = stage.name, namespace = stage.name } = {}) {
  const { kube, proxy } = rig.sandbox;
  const base = `/apis/${group}/v1/namespaces/${namespace}`;
  const path = `${base}/cyclenoderequests/${name}`;
  const request = {
    path,
    manifest: (spec = {}, metadata = {}) => ({
      apiVersion: `${group}/v1`,
      kind: 'CycleNodeRequest',
      metadata: { name, namespace, ...metadata },
      spec: {
        nodeGroupName: stage.name,
        selector: { matchLabels: { role: stage.name } },
        cycleSettings: { method: 'Drain', concurrency: 1 },
        ...spec,
      },
    }),
    create: (spec?, metadata?, rest = {}) =>
      kube.create(`${base}/cyclenoderequests`, { ...request.manifest(spec, metadata), ...rest }),
    read: () => kube.find(path),
    when: (description, test) =>
      stage.until(description, async () => {
        const current = await request.read();
        return current?.status && test(current.status, current.metadata) && current;
      }),
    /** It has ended, and lost its finalizer. */
    finished: () =>
      request.when('it ends', ({ phase }, { finalizers }) => /Successful|Failed|Aborted/.test(phase) && !finalizers),
    blocked: () => request.when('it is blocked', ({ message }) => message.includes('is blocked by')),
    gone: () => stage.until('it is gone', async () => !(await request.read())),
    pause: (value) => kube.patch(path, { metadata: { annotations: { 'noderoll.dev/paused': value } } }),
    children: () => kube.list(`${base}/cyclenodestatuses`),
    writes: () => proxy.calls.filter((call) => call.method !== 'GET' && call.path.startsWith(base)),
  };
  return request;
}
