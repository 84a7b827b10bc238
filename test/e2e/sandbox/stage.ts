import { paths, type Sandbox } from '../../../sandbox';

let serial = 0;

/** A group and a namespace of one name, which no other test touches, with shorthands for acting on them. */
export async function stage(sandbox: Sandbox, spec = {}) {
  const name = `stage-${++serial}`;
  const [nodes] = await Promise.all([sandbox.addGroup({ name, nodes: 1, ...spec }), sandbox.addNamespace(name)]);
  const pods = `/api/v1/namespaces/${name}/pods`;
  return {
    name,
    nodes,
    node: nodes[0],
    here: { namespace: name, group: name },
    audit: () => sandbox.audit({ groups: [name], namespaces: [name] }),
    pod: (pod) => sandbox.cluster.pods.get(`${name}/${pod}`),
    evict: (pod) =>
      sandbox.kube.create(`${pods}/${pod}/eviction`, {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { name: pod },
      }),
    deletePod: (pod, options = {}) => sandbox.kube.delete(`${pods}/${pod}`, options),
    cordon: (node, unschedulable = true) => sandbox.kube.patch(paths.node(node.name), { spec: { unschedulable } }),
    autoscaling: (action, params) => sandbox.aws.call('autoscaling', action, { AutoScalingGroupName: name, ...params }),
    terminate: (node, decrement = true) =>
      sandbox.aws.call('autoscaling', 'TerminateInstanceInAutoScalingGroup', {
        InstanceId: node.instanceId,
        ShouldDecrementDesiredCapacity: decrement,
      }),
  };
}
