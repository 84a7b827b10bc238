import { createWorld } from '../../activities/world';
import { nameOf } from '../../model/cluster';
import { isMovable } from '../../model/pods';
import { DEFAULT_DRAIN } from '../../model/request';
import { DEFAULT_SETTINGS } from '../../model/settings';
import { count, some } from '../../model/text';
import type { Config } from '../config';
import type { Logger } from '../log';
import { policiesOf } from './interruptions';
import { Scope, type Waiting } from './scope';
import { sweep } from './sweep';

/** Logs what a worker would do about hooks. It only reads, and never from a queue, so another tool can own them. */
export async function observe(config: Config, log: Logger, stop: AbortSignal): Promise<void> {
  const world = createWorld({
    settings: { ...DEFAULT_SETTINGS, ...config },
    kubeconfig: config.kubeconfig,
    allowedHosts: config.allowedHosts,
    aws: { region: config.region, rate: config.awsRate },
  });
  const scope = new Scope({ config, world, log });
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
  const reportWaiting = async ({ hook, member: { instanceId, group, state } }: Waiting) => {
    const key = `${instanceId} ${hook.name} ${state}`;
    if (said.has(key)) return;
    const about = { instance: instanceId, group, hook: hook.name };
    const whose = await scope.whose(instanceId, group);
    if (whose === 'unknown') throw new Error('The cluster cannot be read');
    if (whose === 'foreign') return sayOnce(key, about, "Would leave this instance alone: it is not the cluster's");
    if (hook.transition === 'launch') return sayOnce(key, about, 'Would hold the launch until the node is Ready');
    const node = await scope.nodeOf(instanceId);
    const pods = node ? await world.cluster.listPodsOn(node.name) : [];
    const moving = pods.filter((pod) => isMovable(pod, DEFAULT_DRAIN)).map(nameOf);
    const drain = node && `drain ${count(moving.length, 'pod')}${moving.length > 0 ? ` (${some(moving)})` : ''}, `;
    const deregister = config.deregister === 'off' ? '' : 'leave the load balancers, ';
    sayOnce(key, { ...about, node: node?.name }, `Would ${drain ?? ''}${deregister}then complete the hook`);
  };

  log.info(
    { queues: scope.queues, policies: policiesOf(config) },
    'Observing: no message is received, and nothing is changed',
  );
  await sweep({ config, log, stop }, scope, {
    visit: reportWaiting,
    onDiscovery: reportHooks,
    // With no notices to go by, it would otherwise miss an instance that the other tool lets go quickly.
    atLeastEveryMs: 5 * config.pollIntervalMs,
  });
  world.cluster.close();
}
