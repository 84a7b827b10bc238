import { readBoundVolumes, readEvictionWebhooks, readJobs } from '../../../activities/plan/reads';
import { Denial } from '../../../activities/runtime/refusal';
import { node, pod } from '../fixtures';

const denied = () => Promise.reject(new Denial('The worker lacks a Kubernetes permission'));

function taskWith(pods, api) {
  const view = { all: () => pods, at: (name) => pods.filter(({ nodeName }) => nodeName === name) };
  return { cluster: { api, pods: { view: async () => view } } };
}

test("under the first release's role, a plan still finds the volumes that pods have claims on", async () => {
  const owner = { kind: 'Job', name: 'export', uid: 'job' };
  const pods = [
    pod('running', { owner, claims: ['a', 'scratch'], ephemeralClaims: ['scratch'] }),
    pod('pending', { nodeName: undefined, claims: ['b'] }),
  ];
  const find = async (path) => {
    const [kind, name] = path.split('/').slice(-2);
    if (kind === 'jobs') return denied();
    return kind === 'persistentvolumeclaims' ? { spec: { volumeName: `disk-${name}` } } : { metadata: { name } };
  };
  const task = taskWith(pods, { list: denied, find });

  expect((await readBoundVolumes(task, [node()])).map(({ name }) => name)).toEqual(['disk-a', 'disk-b']);
  expect(await readJobs(task, pods)).toEqual(new Map());
  expect((await readEvictionWebhooks(task))(pods[0])).toBeUndefined();
});

const inNamespace = (name) => ({ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } });

test.each([
  ['one for evictions', ['pods/eviction'], {}, 'hook'],
  ["one for evictions in the pod's namespace", ['pods/eviction'], inNamespace('shop'), 'hook'],
  ['not one for another namespace', ['pods/eviction'], inNamespace('kafka'), undefined],
  ['not a policy engine', ['*', 'pods/eviction', 'services/proxy'], {}, undefined],
])('the webhook that may move a pod is %s', async (_, resources, fields, name) => {
  const items = [{ webhooks: [{ name: 'hook', rules: [{ resources }], ...fields }] }];
  const list = async (_path, convert) => ({ items: items.map(convert) });

  expect((await readEvictionWebhooks(taskWith([], { list })))(pod('a'))).toBe(name);
});
