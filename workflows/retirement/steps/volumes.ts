import { some } from '../../../model/runtime/text';
import { observe } from '../../runtime/activities';
import type { RetirementStep } from './step';

export const awaitVolumesDetached: RetirementStep = {
  atDeadline: 'ends',

  async run(run, { outcome }) {
    const { nodeName } = run.instance;
    if (outcome.is !== 'empty' || nodeName === undefined) return;
    const attached = await observe('Wait for volumes to detach').waitForVolumes(nodeName);
    if (attached.length > 0) run.note(`Volume ${some(attached)} was still attached to ${run.name} at the time limit`);
  },
};
