import { Noderoll } from '../../client';
import { EXIT } from '../exit';
import { aborted, type Io } from '../io';
import { span } from '../output/words';
import { directions, withSandbox } from '../run-sandbox';
import { ACTS } from './acts';
import { GROUP, NODES, openShop, SHOP } from './shop';
import { Stage } from './stage';
import { judge, renderVerdict, type Verdict } from './verdict';

export interface DemoFlags {
  keep?: boolean;
  json?: boolean;
}

const PACE = { bootMs: 2000, podStartMs: 700, podStopMs: 300 };

export function runDemo(io: Io, { keep = false, json = false }: DemoFlags): Promise<number> {
  const talk = json ? io.err : io.out;
  talk.say(
    ['bold', 'noderoll demo'],
    ': real Temporal and a real Kubernetes control plane, with simulated AWS and kubelets.',
  );
  return withSandbox(talk, { nodes: NODES, ...PACE }, async (sandbox, interrupt) => {
    const noderoll = await Noderoll.connect({ env: sandbox.env, timeoutMs: 8000 });
    const stage = new Stage(sandbox, noderoll, talk, interrupt);
    try {
      const verdict = await perform(stage);
      if (json) io.out.json({ ...verdict, ui: sandbox.temporal.uiUrl, dir: sandbox.dir });
      if (keep) {
        const page = talk.page().add('').add('The sandbox and a worker are still running. Ctrl-C stops them.');
        talk.print(
          directions(page, sandbox).command('Cycle again:     ', `${process.argv[1] ?? ''} cycle ${GROUP}`, 2),
        );
        await aborted(interrupt);
      } else {
        talk.print(talk.page().command('To keep it running and explore the UI:', 'noderoll demo --keep'));
      }
      return verdict.ok ? EXIT.done : EXIT.failed;
    } catch (error) {
      if (interrupt.aborted) return EXIT.interrupted;
      throw stage.signal.aborted ? stage.signal.reason : error;
    } finally {
      await Promise.all([stage.killWorker(), noderoll.close()]);
    }
  });
}

async function perform(stage: Stage): Promise<Verdict> {
  const { sandbox, talk } = stage;
  const heading = (text: string) =>
    talk.print(
      talk
        .page()
        .add('')
        .add([['bold', text]]),
    );
  await Promise.all([openShop(sandbox), stage.startWorker()]);
  stage.say(`Group ${GROUP} has ${NODES} nodes in three zones. They run a shop: ${SHOP}.`);
  talk.print(talk.page().command('Temporal UI:', sandbox.temporal.uiUrl ?? 'none'));

  const audit = await sandbox.audit();
  const start = Date.now();
  for (const [at, act] of ACTS.entries()) {
    stage.signal.throwIfAborted();
    heading(`${at + 1}. ${act.title}`);
    await act.play(stage);
  }
  const report = await audit.finish(stage.allowances);
  report.violations.push(...stage.violations);
  const verdict = judge(report, stage.outcomes, NODES);
  heading(`What an independent watcher of Kubernetes and AWS saw in those ${span(Date.now() - start)}`);
  talk.print(renderVerdict(verdict, NODES, talk.layout));
  return verdict;
}
