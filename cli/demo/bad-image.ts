import { renderOutline } from '../plan/render';
import { renderReport } from '../report/render';
import type { Demo, Step, Story } from './demo';
import { GROUP, NODES } from './shop';

const NAME = 'bad-image';
/** Long enough for the pods to pass every readiness check. */
const CRASH_MS = 4000;

const loadSandbox = () => import('../../sandbox/index.js');

const canaryFails: Step = {
  title: 'Roll out an image that breaks its pods',
  async run(demo) {
    const { sandbox, noderoll, terminal } = demo;
    const { runsOn } = await loadSandbox();
    const image = await sandbox.publishImage(GROUP);
    sandbox.kubelets.when(runsOn(image), { crashMs: CRASH_MS });
    demo.allowances.podsCrash = true;
    demo.say(`Image ${image} is published. Its nodes join, and its pods become Ready. Some seconds later they crash.`);
    const gates = { canary: 1, soak: '10m', gateInterval: '1s', onGateFailure: 'Rollback' } as const;
    demo.showCommand(
      `noderoll cycle ${GROUP} --name ${NAME} --canary 1 --soak 10m --gate-interval 1s --on-gate-failure Rollback`,
    );
    const { id, plan } = await noderoll.cycle({ groups: [GROUP], name: NAME, ...gates }, { reason: 'monthly image' });
    terminal.print(renderOutline(plan, terminal.layout));
    await demo.follow(id);
  },
};

const groupRollsBack: Step = {
  title: 'The group is rolled back, with nobody at the keyboard',
  async run(demo) {
    const { sandbox, noderoll, terminal, outcomes, signal } = demo;
    const [cycle] = outcomes;
    if (cycle?.kind !== 'cycle' || cycle.rollbackId === undefined) return;
    await demo.follow(cycle.rollbackId);
    const pins = Object.keys(sandbox.aws.group(GROUP).tags).filter((key) => key.startsWith('noderoll.dev/pin/'));
    demo.allowances.changed = { [GROUP]: pins };
    // Pods that were not Ready before their node was drained are not awaited by the rollback.
    await sandbox.until('the shop is up', () => isUp(demo), { signal }).catch(() => undefined);
    demo.showCommand(`noderoll report ${NAME}`);
    terminal.print(renderReport(await noderoll.report(cycle.id), terminal.layout));
  },
};

const isUp = async ({ sandbox }: Demo) => sandbox.podsOf('shop').every((await loadSandbox()).isHealthy);

export const BAD_IMAGE_STORY: Story = {
  steps: [canaryFails, groupRollsBack],
  async claims(demo, { replaced }) {
    const { aws } = demo.sandbox;
    const [cycle, rollback] = demo.outcomes;
    const images = new Set(aws.group(GROUP).instances.map(({ image }) => image));
    const { AutoScalingGroups: [group] = [] } = await aws.call('autoscaling', 'DescribeAutoScalingGroups', {
      AutoScalingGroupNames: [GROUP],
    });
    const version = group?.LaunchTemplate?.Version ?? 'none';
    const tripped = cycle?.kind === 'cycle' && cycle.gateFailure !== undefined;
    return [
      {
        holds: tripped && rollback?.phase === 'Successful',
        text: `The cycle: ${cycle?.phase ?? 'none'}. Its rollback: ${rollback?.phase ?? 'none'}`,
      },
      { holds: replaced.length <= 1, text: `Old nodes replaced: ${replaced.length} of ${NODES}, with a canary of 1` },
      {
        holds: version === '1' && images.size === 1,
        text: `The group launches version ${version}, and runs ${[...images].join(' and ')}`,
      },
      { holds: await isUp(demo), text: 'Every pod of the shop is Ready again' },
    ];
  },
};
