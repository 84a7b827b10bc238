import { Noderoll } from '../../client';
import { EXIT } from '../exit';
import { aborted, type Io } from '../io';
import { span } from '../status/words';
import { type AwsFlags, directions, withSandbox } from '../sandbox/run';
import { BAD_IMAGE_STORY } from './bad-image';
import { TOUR } from './steps';
import { GROUP, NODES, deployShop, SHOP } from './shop';
import { Demo, type Story } from './demo';
import { judge, renderVerdict, type Verdict } from './verdict';

export interface DemoFlags extends AwsFlags {
  story?: keyof typeof STORIES;
  keep?: boolean;
  json?: boolean;
}

const STORIES = { tour: TOUR, 'bad-image': BAD_IMAGE_STORY };
const TIMINGS = { bootMs: 2000, podStartMs: 700, podStopMs: 300 };

export function runDemo(
  io: Io,
  { story = 'tour', keep = false, json = false, aws: profile, seed }: DemoFlags,
): Promise<number> {
  const terminal = json ? io.err : io.out;
  terminal.say(
    ['bold', 'noderoll demo'],
    ': real Temporal and a real Kubernetes control plane, with simulated AWS and kubelets.',
  );
  return withSandbox(terminal, { nodes: NODES, aws: { profile, seed }, ...TIMINGS }, async (sandbox, interrupt) => {
    const noderoll = await Noderoll.connect({ env: sandbox.env, timeoutMs: 8000 });
    const demo = new Demo(sandbox, noderoll, terminal, interrupt);
    try {
      const verdict = await runSteps(demo, STORIES[story]);
      if (json) io.out.json({ ...verdict, ui: sandbox.temporal.uiUrl, dir: sandbox.dir });
      if (keep) {
        const page = terminal.page().add('').add('The sandbox and a worker are still running. Ctrl-C stops them.');
        terminal.print(
          directions(page, sandbox).command('Cycle again:     ', `${process.argv[1] ?? ''} cycle ${GROUP}`, 2),
        );
        await aborted(interrupt);
      } else {
        terminal.print(terminal.page().command('To keep it running and explore the UI:', 'noderoll demo --keep'));
      }
      return verdict.ok ? EXIT.done : EXIT.failed;
    } catch (error) {
      if (interrupt.aborted) return EXIT.interrupted;
      throw demo.signal.aborted ? demo.signal.reason : error;
    } finally {
      await Promise.all([demo.killWorker(), noderoll.close()]);
    }
  });
}

async function runSteps(demo: Demo, story: Story): Promise<Verdict> {
  const { sandbox, terminal } = demo;
  const heading = (text: string) =>
    terminal.print(
      terminal
        .page()
        .add('')
        .add([['bold', text]]),
    );
  await Promise.all([deployShop(sandbox), story.extra?.deploy(sandbox), demo.startWorker()]);
  demo.say(`Group ${GROUP} has ${NODES} nodes in three zones. They run a shop: ${SHOP}.`);
  if (story.extra) demo.say(story.extra.description);
  terminal.print(terminal.page().command('Temporal UI:', sandbox.temporal.uiUrl ?? 'none'));

  const audit = await sandbox.audit();
  const start = Date.now();
  for (const [at, step] of story.steps.entries()) {
    demo.signal.throwIfAborted();
    heading(`${at + 1}. ${step.title}`);
    await step.run(demo);
  }
  const report = await audit.finish(demo.allowances);
  report.violations.push(...demo.violations);
  const verdict = judge(report, await story.claims(demo, report));
  heading(`What an independent watcher of Kubernetes and AWS saw in those ${span(Date.now() - start)}`);
  terminal.print(renderVerdict(verdict, terminal.layout));
  return verdict;
}
