import { retirementId } from '../../client';
import { renderOutline } from '../output/plan';
import { GROUP, NODES } from './shop';
import type { Act, Stage } from './stage';

const CONCURRENCY = 3;

const rollOutImage: Act = {
  title: 'Roll out a new image, and survive a crash',
  async play(stage) {
    const { sandbox, noderoll, talk } = stage;
    // Later acts take nodes away on purpose. The cycle gets no such allowance.
    const audit = await sandbox.audit();
    stage.say(`Image ${await sandbox.publishImage(GROUP)} is published, so all ${NODES} nodes are out of date.`);
    stage.showCommand(`noderoll cycle ${GROUP} --concurrency ${CONCURRENCY} --name new-image`);
    const { id, plan } = await noderoll.cycle({ groups: [GROUP], concurrency: CONCURRENCY, name: 'new-image' });
    talk.print(renderOutline(plan, talk.layout));
    let crashed = false;
    await stage.follow(id, async (status) => {
      if (crashed || status.kind !== 'cycle' || status.progress.done < Math.floor(NODES / 2)) return;
      crashed = true;
      await stage.crashWorker();
    });
    const { capacity, violations } = await audit.finish();
    stage.violations.push(...violations.filter(({ check }) => check === 'capacity' || check === 'size'));
    stage.say(`The fewest nodes in service at any moment of the cycle: ${capacity[GROUP]?.lowest ?? 0} of ${NODES}.`);
  },
};

const scaleIn: Act = {
  title: 'Scale in, behind a load balancer',
  async play(stage) {
    const { sandbox } = stage;
    await sandbox.addHook(GROUP, { queueUrl: sandbox.env.NODEROLL_QUEUE_URL });
    await sandbox.addTargetGroup({ name: 'storefront', nodes: sandbox.nodesOf(GROUP), drainSeconds: 3 });
    stage.say('The group now has a lifecycle hook, as `noderoll enroll` makes one, and its nodes take traffic.');
    const size = NODES - 1;
    stage.showCommand(
      `aws autoscaling set-desired-capacity --auto-scaling-group-name ${GROUP} --desired-capacity ${size}`,
    );
    stage.allowances.desired = { [GROUP]: size };
    await sandbox.aws.call('autoscaling', 'SetDesiredCapacity', { AutoScalingGroupName: GROUP, DesiredCapacity: size });
    const { instanceId } = await sandbox.until('the hook fires', () => sandbox.aws.waitingHooks()[0]);
    stage.say(`AWS chose ${instanceId}. The hook holds it until its pods have moved and its connections have drained.`);
    await stage.follow(await retirementOf(stage, instanceId));
  },
};

const interruptSpot: Act = {
  title: 'Lose a spot instance',
  async play(stage) {
    const { sandbox } = stage;
    const podsOn = ({ name }: { name: string }) => sandbox.podsOf('shop').filter((pod) => pod.spec.nodeName === name);
    const { name, instanceId } = sandbox.nodesOf(GROUP).reduce((a, b) => (podsOn(b).length > podsOn(a).length ? b : a));
    stage.say(`AWS warns that it will take ${name}, the busiest node, in two minutes. No hook can hold that back.`);
    stage.allowances.capacityDip = { [GROUP]: 1 };
    sandbox.aws.spotInterruption(instanceId, { queue: sandbox.env.NODEROLL_QUEUE_URL });
    let reclaimed = false;
    await stage.follow(await retirementOf(stage, instanceId), ({ phase }) => {
      if (reclaimed || phase !== 'Terminating') return;
      reclaimed = true;
      stage.say('It is empty with time to spare, so the demo skips ahead to the moment that AWS takes it.');
      sandbox.aws.crash(instanceId);
    });
  },
};

/** Nobody starts this workflow by hand: the worker does, when the notice reaches it. */
async function retirementOf({ sandbox, noderoll, signal }: Stage, instanceId: string): Promise<string> {
  const id = retirementId(noderoll.cluster, instanceId);
  await sandbox.until(`${id} has started`, () => noderoll.status(id), { intervalMs: 200, signal });
  return id;
}

export const ACTS: readonly Act[] = [rollOutImage, scaleIn, interruptSpot];
