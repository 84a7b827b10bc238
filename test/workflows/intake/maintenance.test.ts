import { maintenanceId } from '../../../model/intake/maintenance';
import { HOUR } from '../../../model/runtime/duration';
import { awaitEndOf } from '../../../worker/intake/maintenance';
import { useTemporal } from '../harness';

const onStage = useTemporal();

/** Announces events that end an hour from now, and has the node drained for them, as the intake does. */
async function announce(stage, node, ...events) {
  const id = maintenanceId(stage.name, node.instanceId);
  const endAt = (event, endsAt) => awaitEndOf(stage.temporal, stage.name, node.ref, { id: event, endsAt });
  for (const event of events) await endAt(event, Date.now() + HOUR);
  await stage.signal(id, 'cordonedForMaintenance');
  await stage.join(node, { kind: 'interruption', id: 'maintenance', goal: 'drain', deadline: Date.now() + HOUR });
  return { endAt, result: () => stage.temporal.workflow.getHandle(id).result() };
}

test.concurrent(
  'a drained node is uncordoned when the last of its events has passed',
  onStage({}, async (stage) => {
    const [node] = stage.cluster.nodes;
    const { endAt, result } = await announce(stage, node, 'reboot', 'network');
    await stage.ended(stage.idOf(node));

    await endAt('reboot', 0);
    await endAt('reboot', Date.now() + HOUR);
    const passesAt = Date.now() + 1000;
    await endAt('network', passesAt);

    expect(await result()).toContain('its node is uncordoned');
    expect(node.cordoned).toBe(false);
    expect(stage.calls.of('stopMaintenanceWork')[0].at).toBeGreaterThanOrEqual(passesAt);
  }),
);

test.concurrent(
  'a cancellation ends a drain that is blocked',
  onStage({}, async (stage) => {
    const [node] = stage.cluster.nodes;
    node.blocked = true;
    const { endAt, result } = await announce(stage, node, 'reboot');
    await stage.blocked(stage.idOf(node));

    await endAt('reboot', 0);

    await result();
    expect(await stage.ended(stage.idOf(node))).toMatchObject({ phase: 'Aborted' });
    expect([node.cordoned, node.pod.stopped]).toEqual([false, undefined]);
  }),
);

test.concurrent(
  "the cordon of a person's later drain stays",
  onStage({}, async (stage) => {
    const [node] = stage.cluster.nodes;
    const { endAt, result } = await announce(stage, node, 'reboot');
    await stage.ended(stage.idOf(node));
    await stage.ended((await stage.noderoll.drain(node.name)).id);

    await endAt('reboot', 0);

    expect(await result()).not.toContain('uncordoned');
    expect(node.cordoned).toBe(true);
  }),
);
