import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { nodeGroup } from '../schedule/support';

/** The cases share a cluster, so all that they leave on is the brake on their own group. */
export const ALONE = { after: '0s', pace: '0s', maxInZone: '100%', maxInCluster: '100%' };

export const onlyBroken = (unhealthy = {}, cycleSettings = {}) => ({
  onlyUnhealthy: true,
  unhealthy: { ...ALONE, ...unhealthy },
  cycleSettings,
});

/** A schedule of the stage's group, with the stage's name. */
export function watchOver(rig, { name }, { unhealthy = {}, ...spec } = {}, options = {}) {
  const manifests = [nodeGroup(name, { replaceUnhealthy: true, unhealthy: { ...ALONE, ...unhealthy }, ...spec })];
  return rig.noderoll.schedules.create({ name, manifests, every: '2s', budget: '100%', ...options });
}

/** The verdicts on broken nodes of the first check from now on that gives these states. */
export async function checkFinds(rig, schedule, ...states) {
  const since = new Date().toISOString();
  let last;
  const isFound = async () => {
    ({ lastCheck: last } = await rig.noderoll.schedules.get(schedule));
    return last?.at > since && last.broken?.map(({ state }) => state).join() === states.join() && last.broken;
  };
  return rig.sandbox
    .until(`${schedule} is ${states}`, isFound, { timeoutMs: 120_000, intervalMs: 400 })
    .catch((error) => {
      throw new Error(`${error.message}. The last check: ${JSON.stringify(last, null, 1)}`);
    });
}

export async function startWebhook() {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(await json(request));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    stallsOf: (schedule) => bodies.filter((body) => body.event === 'stalled' && body.schedule === schedule),
    close: () => server.close().closeAllConnections(),
  };
}

/** The calls by which a worker would add an instance to the stage's group, or take one away. */
export const changesTo = (stage) =>
  ['SetDesiredCapacity', 'TerminateInstanceInAutoScalingGroup', 'TerminateInstances', 'DetachInstances']
    .flatMap((action) => stage.awsCalls(action))
    .map(({ action }) => action);
