import type { UnreachableError } from '../../client/errors';
import { describeRolloutWait, hasEnded, nodesOf, remediesForRollout, type RolloutStatus } from '../../client/model';
import type { Context } from '../context';
import { EXIT } from '../exit';
import { interruptible } from '../io';
import type { CommandWriter } from '../status/hints';
import { describeOutage, sayStopped } from '../status/watch';
import { clockTime } from '../status/words';
import { renderRollout, wordsOfPhase } from './render';

interface Options {
  /** Stop at the first status of which this holds. Default: at the end. */
  until?: (status: RolloutStatus) => boolean;
  /** Default: whether it is Successful. */
  succeeds?: (status: RolloutStatus) => boolean;
  /** Under `--json`, print every status and not only the last. */
  stream?: boolean;
}

/** Follows a rollout: redrawn in place on a terminal, and as a line for each change anywhere else. */
export function watchRollout(context: Context, id: string, options: Options = {}): Promise<number> {
  const { io, json, terminal, commandLine, noderoll } = context;
  const { until, succeeds = ({ phase }) => phase === 'Successful', stream = false } = options;
  let latest: RolloutStatus | undefined;
  let outage: string | undefined;
  let logged: string[] = [];
  const render = (status: RolloutStatus) =>
    renderRollout(status, { layout: terminal.layout, now: Date.now(), commandLine });
  const draw = (): void => {
    if (terminal.live) {
      const page = terminal.page().add([['yellow', outage ?? '']], { hang: 0 });
      return terminal.redraw(latest ? page.append(render(latest)) : page);
    }
    const lines = [...(latest ? linesOf(latest, commandLine) : []), ...(outage ? [outage] : [])];
    for (const line of lines) if (!logged.includes(line)) terminal.say(`${clockTime(Date.now())} ${line}`);
    logged = lines;
  };
  const onOutage = (error: UnreachableError) => void (outage = describeOutage(error));

  return interruptible(async (signal) => {
    const ticker = setInterval(draw, 1000);
    try {
      for await (const status of noderoll.rollouts.follow(id, { signal, onOutage })) {
        [latest, outage] = [status, undefined];
        if (json && stream) io.out.json(status, { compact: true });
        draw();
        if (until?.(status)) break;
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      clearInterval(ticker);
      terminal.erase();
    }
    if (latest && terminal.live) terminal.print(terminal.page().add('').append(render(latest)));
    if (latest && json && !stream) io.out.json(latest);
    if (signal.aborted) return sayStopped(context, hasEnded(latest?.phase ?? '') ? [] : [id]);
    return latest && succeeds(latest) ? EXIT.done : EXIT.failed;
  });
}

function linesOf({ id, phase, message, stages, waits, notes }: RolloutStatus, commandLine: CommandWriter): string[] {
  const begun = stages.flatMap(({ clusters }) => clusters).filter((each) => each.phase !== 'Pending');
  const texts = waits.map(describeRolloutWait);
  return [
    ...begun.map((each) => `${each.name}: ${each.phase}${each.cycles.length > 0 ? `, ${nodesOf(each)} nodes` : ''}`),
    `${id} ${wordsOfPhase(phase)}${texts.includes(message) ? '' : `: ${message}`}`,
    ...waits.flatMap((wait) => [
      describeRolloutWait(wait),
      ...remediesForRollout(id, wait).map(([label, words]) => `  ${label} ${commandLine(...words)}`),
    ]),
    ...notes.map((note) => `Note: ${note}`),
  ];
}
