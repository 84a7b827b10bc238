import { type Call, isAbout, isMutating } from './calls';
import type { TestGroup } from './test-group';

/** The workers' mutating calls that concern the group. The list grows as they arrive. */
export function recordChanges(group: TestGroup): Call[] {
  const changes: Call[] = [];
  const record = (call: Call) => {
    if (isMutating(call) && concerns(group, call)) changes.push(call);
  };
  group.bench.sandbox.aws.faults.observe(record);
  group.bench.sandbox.proxy.faults.observe(record);
  return changes;
}

function concerns(group: TestGroup, call: Call): boolean {
  const { aws, cluster, env } = group.bench.sandbox;
  if ('action' in call) {
    if (call.action !== 'DeleteMessageBatch') return isAbout(call, [...group.groupNames, ...group.instanceIds()]);
    const deleted = aws.messages(env.NODEROLL_QUEUE_URL).filter(({ handle }) => handle && isAbout(call, [handle]));
    return group.instanceIds().some((id) => deleted.some(({ body }) => body.includes(id)));
  }
  if (call.path.endsWith('/events')) {
    const text = JSON.stringify(call.body);
    return group.instanceIds().some((id) => text.includes(`"${aws.instance(id).privateDnsName}"`));
  }
  const node = cluster.nodes.get(call.path.replace('/api/v1/nodes/', ''));
  return call.path.includes(`/namespaces/${group.name}/`) || node?.metadata.labels?.role === group.name;
}
