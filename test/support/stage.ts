import { setTimeout as sleep } from 'node:timers/promises';
import { paths, type Sandbox } from '../../sandbox';

const PATIENCE_MS = 120_000;

/** A group and a namespace of one name, which no other test touches. A cycle of the group gets that name too. */
export async function stageFor(rig, name, group) {
  const sandbox: Sandbox = rig.sandbox;
  const [nodes] = await Promise.all([sandbox.addGroup({ name, nodes: 2, ...group }), sandbox.addNamespace(name)]);
  const here = { namespace: name, group: name };
  const ofGroup = (instanceId) => sandbox.aws.instances().some((i) => i.id === instanceId && isThisRole(i));
  const isThisRole = ({ userData }) => new RegExp(`role=${name}(?![\\w-])`).test(userData);
  const until = (description, condition) =>
    sandbox.until(`${name}: ${description}`, condition, { timeoutMs: PATIENCE_MS });

  const stage = {
    name,
    nodes,
    here,
    until,
    audit: () => sandbox.audit({ groups: [name], namespaces: [name] }),

    /** A Deployment under a budget. */
    async addApp(app, { budget = { maxUnavailable: 1 }, ...spec } = {}) {
      await sandbox.addDeployment({ ...here, name: app, replicas: 2, ...spec });
      if (budget) await sandbox.addBudget({ namespace: name, name: app, ...budget });
    },
    /** A pod on `node` whose budget allows no disruption. Returns what lifts that. */
    async block(node, app = 'held', spec = {}) {
      await stage.addApp(app, { replicas: 1, on: node.name, budget: { minAvailable: 1 }, ...spec });
      const path = `/apis/policy/v1/namespaces/${name}/poddisruptionbudgets/${app}`;
      return () => sandbox.kube.patch(path, { spec: { minAvailable: 0 } });
    },

    start: async (options = {}) => (await rig.noderoll.cycle({ name, groups: [name], concurrency: 1, ...options })).id,
    /** For fields that have no flat option. */
    async startWith(spec, apiVersion = 'noderoll.dev/v1') {
      const manifest = {
        apiVersion,
        kind: 'CycleNodeRequest',
        metadata: { name },
        spec: { nodeGroupName: name, ...spec },
      };
      return (await rig.noderoll.cycle(manifest)).id;
    },
    cycle: async (options = {}) => stage.result(await stage.start(options)),
    /** Waits on the history, which costs the worker nothing. */
    async result(id) {
      await rig.temporal.workflow
        .getHandle(id)
        .result()
        .catch(() => undefined);
      return rig.noderoll.status(id);
    },
    /** The first status for which `test` holds. */
    async statusWhen(id, test) {
      for (const limit = Date.now() + PATIENCE_MS; ; await sleep(200)) {
        const status = await rig.noderoll.status(id);
        if (test(status)) return status;
        if (status.endedAt || Date.now() > limit)
          throw new Error(`No status met ${test}. The last: ${JSON.stringify(status, null, 1)}`);
      }
    },
    blocked: (id) => stage.statusWhen(id, (status) => status.nodes.some((node) => node.blocked)),

    node: ({ name: nodeName }) => sandbox.cluster.nodes.get(nodeName),
    isCordoned: (node) => stage.node(node)?.spec.unschedulable === true,
    patchNode: (node, patch) => sandbox.kube.patch(paths.node(node.name), patch),
    isRunning: ({ instanceId }) => sandbox.aws.instance(instanceId).state === 'running',
    pods: (app?) => sandbox.podsOf(name, app),
    /** Instances in the group that it did not begin with. */
    newcomers: () =>
      sandbox.aws.group(name).instances.filter(({ id }) => !nodes.some((node) => node.instanceId === id)),
    autoscaling: (action, params) => sandbox.aws.call('autoscaling', action, { AutoScalingGroupName: name, ...params }),
    scaleIn: (instanceId, decrement = true) => sandbox.scaleIn(instanceId, { decrement }),

    /** Matches the AWS calls of this action that concern this stage. */
    awsCall: (action) => (call) =>
      call.action === action &&
      (JSON.stringify(call.params).includes(`"${name}"`) ||
        (JSON.stringify(call.params).match(/i-[0-9a-f]+/g) ?? []).some(ofGroup)),
    awsCalls: (action) => sandbox.aws.calls.filter(stage.awsCall(action)),
    isEviction: (call) => call.path.startsWith(`/api/v1/namespaces/${name}/`) && call.path.endsWith('/eviction'),
    evictions: () => sandbox.proxy.calls.filter(stage.isEviction),
    /** Matches a write to one of the stage's first nodes whose body holds `text`. */
    nodeCall:
      (method, text = '') =>
      (call) =>
        call.method === method &&
        nodes.some((node) => call.path === paths.node(node.name)) &&
        JSON.stringify(call.body ?? '').includes(text),
    /** The cordons that workers have set on the stage's first nodes. */
    cordons: () => sandbox.proxy.calls.filter(stage.nodeCall('PATCH', '"unschedulable":true')),
  };
  return stage;
}
