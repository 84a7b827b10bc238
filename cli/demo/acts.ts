import { renderOutline } from '../output/plan';
import { GROUP, NODES } from './shop';
import type { Act } from './stage';

const CONCURRENCY = 3;

const rollOutImage: Act = {
  title: 'Roll out a new image, and survive a crash',
  async play(stage) {
    const { sandbox, noderoll, talk } = stage;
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
  },
};

export const ACTS: readonly Act[] = [rollOutImage];
