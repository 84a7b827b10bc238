import { Client, Connection } from '@temporalio/client';
import { LARGE_REPLIES } from '../client/temporal';
import { reasonOf } from '../model/runtime/text';
import type { Profile } from '../sandbox/aws';
import { findReplayFailures } from './replay';
import { RolloutRun } from './rollout-run';
import { SandboxFleet } from './sandbox-fleet';

/** Runs one rollout for each seed, one after the other, over the same three sandboxes. Returns how many have failed. */
export function runRollouts(seeds: number[], profile: Profile): Promise<number> {
  return SandboxFleet.with(['staging', 'eu', 'us'], profile, async (fleet) => {
    let failed = 0;
    for (const seed of seeds) {
      const run = await RolloutRun.create(fleet, seed);
      const start = Date.now();
      const failure = await run.run().then(() => undefined, reasonOf);
      const took = `${Math.round((Date.now() - start) / 1000)}s`;
      console.log(`seed ${seed}: ${failure === undefined ? `passed in ${took}` : `FAILED. ${failure}`}`);
      console.log(run.timeline.join('\n'));
      if (failure !== undefined) failed += 1;
    }
    const connection = await Connection.connect({ address: fleet.temporal.address, channelArgs: LARGE_REPLIES });
    const replayFailures = await findReplayFailures(new Client({ connection })).finally(() => connection.close());
    for (const failure of replayFailures) console.log(`FAILED. ${failure}`);
    return replayFailures.length > 0 ? seeds.length : failed;
  });
}
