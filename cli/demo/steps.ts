import type { Observed } from '../../client';
import { retirementId } from '../../client/model';
import { renderOutline } from '../plan/render';
import { deployPayments, GROUP, NODES, PAYMENTS } from './shop';
import type { Claim, Demo, Step, Story } from './demo';

const CONCURRENCY = 3;

const rollOutImage: Step = {
  title: 'Roll out a new image, and survive a crash',
  async run(demo) {
    const { sandbox, noderoll, terminal } = demo;
    // Later steps take nodes away on purpose. The cycle gets no such allowance.
    const audit = await sandbox.audit();
    demo.say(`Image ${await sandbox.publishImage(GROUP)} is published, so all ${NODES} nodes are out of date.`);
    demo.showCommand(`noderoll cycle ${GROUP} --concurrency ${CONCURRENCY} --name new-image`);
    const { id, plan } = await noderoll.cycle({ groups: [GROUP], concurrency: CONCURRENCY, name: 'new-image' });
    terminal.print(renderOutline(plan, terminal.layout));
    let crashed = false;
    await demo.follow(id, async (status) => {
      if (crashed || status.kind !== 'cycle' || status.progress.done < Math.floor(NODES / 2)) return;
      crashed = true;
      await demo.crashWorker();
    });
    const { capacity, violations } = await audit.finish();
    demo.violations.push(...violations.filter(({ check }) => check === 'capacity' || check === 'size'));
    demo.say(`The fewest nodes in service at any moment of the cycle: ${capacity[GROUP]?.lowest ?? 0} of ${NODES}.`);
  },
};

const scaleIn: Step = {
  title: 'Scale in, behind a load balancer',
  async run(demo) {
    const { sandbox } = demo;
    await sandbox.addHook(GROUP, { queueUrl: sandbox.env.NODEROLL_QUEUE_URL });
    await sandbox.addTargetGroup({ name: 'storefront', controllerFor: GROUP, drainSeconds: 3 });
    demo.say('The group now has a lifecycle hook, as `noderoll enroll` makes one, and its nodes take traffic.');
    const size = NODES - 1;
    demo.showCommand(
      `aws autoscaling set-desired-capacity --auto-scaling-group-name ${GROUP} --desired-capacity ${size}`,
    );
    demo.allowances.desired = { [GROUP]: size };
    await sandbox.aws.call('autoscaling', 'SetDesiredCapacity', { AutoScalingGroupName: GROUP, DesiredCapacity: size });
    const { instanceId } = await sandbox.until('the hook fires', () => sandbox.aws.waitingHooks()[0]);
    demo.say(`AWS chose ${instanceId}. The hook holds it until its pods have moved and its connections have drained.`);
    await demo.follow(await retirementOf(demo, instanceId));
  },
};

const interruptSpot: Step = {
  title: 'Lose a spot instance',
  async run(demo) {
    const { sandbox } = demo;
    const podsOn = ({ name }: { name: string }) => sandbox.podsOf('shop').filter((pod) => pod.spec.nodeName === name);
    const { name, instanceId } = sandbox.nodesOf(GROUP).reduce((a, b) => (podsOn(b).length > podsOn(a).length ? b : a));
    demo.say(`AWS warns that it will take ${name}, the busiest node, in two minutes. No hook can hold that back.`);
    demo.allowances.capacityDip = { [GROUP]: 1 };
    sandbox.aws.spotInterruption(instanceId, { queue: sandbox.env.NODEROLL_QUEUE_URL });
    let reclaimed = false;
    await demo.follow(await retirementOf(demo, instanceId), ({ phase }) => {
      if (reclaimed || phase !== 'Terminating') return;
      reclaimed = true;
      demo.say('It is empty with time to spare, so the demo skips ahead to the moment that AWS takes it.');
      sandbox.aws.crash(instanceId);
    });
  },
};

/** Nobody starts this workflow by hand: the worker does, when the notice reaches it. */
async function retirementOf({ sandbox, noderoll, signal }: Demo, instanceId: string): Promise<string> {
  const id = retirementId(noderoll.cluster, instanceId);
  await sandbox.until(`${id} has started`, () => noderoll.status(id), { intervalMs: 200, signal });
  return id;
}

export const TOUR: Story = {
  extra: { description: PAYMENTS, deploy: deployPayments },
  steps: [rollOutImage, scaleIn, interruptSpot],
  claims: ({ outcomes }, { replaced }) => claimsOfTour(outcomes, replaced.length),
};

/** Work that has succeeded needs no line of its own. */
export function claimsOfTour(outcomes: readonly Observed[], replaced: number): Claim[] {
  const failed = outcomes.filter(({ phase }) => phase !== 'Successful');
  return [
    { holds: replaced >= NODES, text: `Nodes replaced: ${replaced} of ${NODES}` },
    ...failed.map(({ id, phase, message }) => ({ holds: false, text: `${id} ${phase}: ${message}` })),
  ];
}
