import type { Clients } from '../../activities/clients';
import { nameOf } from '../../model/clients/kubernetes';
import { isMovable } from '../../model/retirement/pods';
import { DEFAULT_DRAIN } from '../../model/cycle/request';
import { count, some } from '../../model/runtime/text';
import type { ServiceContext } from '../service';
import { policiesOf } from './interruptions';
import { Scope, type Waiting } from './scope';
import { sweep } from './sweep';

/** Logs what a worker would do about hooks. It only reads, and never from a queue, so another tool can own them. */
export async function observe({ config, clients, log, stop }: ServiceContext): Promise<void> {
  const scope = new Scope({ config, clients, log });
  const said = new Set<string>();
  const sayOnce = (key: string, fields: object, text: string) => {
    if (!said.has(key)) log.info(fields, text);
    said.add(key);
  };

  const reportHooks = () => {
    for (const hook of [...scope.hooks.values()].flat()) {
      const { group, name, transition, target } = hook;
      const text = scope.isOurHook(hook)
        ? 'Would serve this hook'
        : 'Would leave this hook alone: it targets no queue of ours, and is not in --hook-names';
      sayOnce(JSON.stringify(hook), { group, hook: name, transition, target }, text);
    }
  };
  const reportWaiting = async (waiting: Waiting) => {
    const { hook, member } = waiting;
    const key = `${member.instanceId} ${hook.name} ${member.state}`;
    const about = { instance: member.instanceId, group: hook.group, hook: hook.name };
    if (!said.has(key)) sayOnce(key, about, await forecast(clients, scope, waiting));
  };

  log.info(
    { queues: scope.queues, policies: policiesOf(config) },
    'Observing: no message is received, and nothing is changed',
  );
  await sweep({ config, log, stop }, scope, {
    visit: reportWaiting,
    onDiscovery: reportHooks,
    // With no notices to go by, it would otherwise miss an instance that the other tool releases quickly.
    atLeastEveryMs: 5 * config.pollIntervalMs,
  });
}

async function forecast({ cluster, settings }: Clients, scope: Scope, { hook, member }: Waiting): Promise<string> {
  const ownership = await scope.ownershipOf(member.instanceId, hook.group);
  if (ownership === 'unknown') throw new Error('The cluster cannot be read');
  if (ownership === 'foreign') return "Would leave this instance alone: it is not the cluster's";
  if (hook.transition === 'launch') return 'Would hold the launch until the node is Ready';
  const node = await scope.nodeOf(member.instanceId);
  const pods = node ? await cluster.listPodsOn(node.name) : [];
  const moving = pods.filter((pod) => isMovable(pod, DEFAULT_DRAIN)).map(nameOf);
  const names = moving.length > 0 ? ` (${some(moving)})` : '';
  const steps = [
    ...(node ? [`drain ${count(moving.length, 'pod')}${names} from ${node.name}`] : []),
    ...(settings.deregister === 'off' ? [] : ['leave the load balancers']),
    'complete the hook',
  ];
  return `Would ${steps.join(', ')}`;
}
