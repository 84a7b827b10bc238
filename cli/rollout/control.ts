import { type Attribution, count, hasEnded, type RolloutStatus } from '../../client/model';
import type { Context } from '../context';
import { EXIT, UsageError } from '../exit';
import { announce } from '../status/watch';
import { renderRollout } from './render';
import { watchRollout } from './watch';

// What the commands that cycles have too do when they are given a rollout.

type FollowFlags = Attribution & { follow: boolean };
type Work = (context: Context) => Promise<number>;

/** Runs `forRollout` if the name means a rollout, and else `otherwise`. */
export function ifRollout<Flags>(
  name: string,
  flags: Flags,
  forRollout: (context: Context, id: string, flags: Flags) => Promise<number>,
  otherwise: Work,
): Work {
  return async (context) => {
    const id = await context.noderoll.rollouts.find(name);
    return id === undefined ? otherwise(context) : forRollout(context, id, flags);
  };
}

const sent = (context: Context, what: string, id: string) => (announce(context, what, { id }), EXIT.done);

export async function showRollout(context: Context, id: string, { follow }: { follow?: boolean }): Promise<number> {
  const { io, json, commandLine, noderoll } = context;
  const status = await noderoll.rollouts.status(id);
  if (follow) return watchRollout(context, id, { stream: true });
  if (json) io.out.json(status);
  else io.out.print(renderRollout(status, { layout: io.out.layout, now: Date.now(), commandLine }));
  return EXIT.done;
}

export async function pauseRollout(context: Context, id: string, { reason, follow }: FollowFlags): Promise<number> {
  await context.noderoll.rollouts.pause(id, { reason });
  if (!follow) return sent(context, `Pausing ${id}`, id);
  const until = ({ paused, phase }: RolloutStatus) => paused || phase === 'Healing' || hasEnded(phase);
  return watchRollout(context, id, { until, succeeds: ({ paused }) => paused });
}

export async function resumeRollout(context: Context, id: string, { reason }: Attribution): Promise<number> {
  const { waits } = (await context.noderoll.rollouts.resume(id, { reason })).before;
  const stage = waits.find((wait) => wait.kind === 'approval')?.stage;
  if (!waits.some(({ kind }) => kind === 'paused')) return sent(context, `Approved stage ${stage ?? ''} of ${id}`, id);
  return sent(context, `Resumed ${id}${stage ? `. Stage ${stage} still awaits approval: resume it again` : ''}`, id);
}

export async function abortRollout(context: Context, id: string, { reason, follow }: FollowFlags): Promise<number> {
  const { stages } = (await context.noderoll.rollouts.abort(id, { reason })).before;
  if (follow) return watchRollout(context, id, { succeeds: ({ phase }) => phase !== 'Failed' });
  const cycling = stages.flatMap(({ clusters }) => clusters).filter(({ phase }) => phase === 'Cycling');
  return sent(context, `Aborting ${id}, with ${count(cycling.length, 'cycle')} to heal`, id);
}

export async function skipCluster(
  context: Context,
  id: string,
  { cluster, reason }: Attribution & { cluster: string },
) {
  if (reason === undefined) throw new UsageError('A skip of a cluster is recorded: give --reason');
  await context.noderoll.rollouts.skip(id, cluster, { reason });
  return sent(context, `Skipping cluster ${cluster}. Its cycle heals, if one is under way.`, id);
}
