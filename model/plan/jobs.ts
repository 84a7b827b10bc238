import { count } from '../runtime/text';
import type { Trouble } from './trouble';

export interface Job {
  /** How many more of its pods may fail before it does. */
  retriesLeft: number;
  /** What its `podFailurePolicy` does about an evicted pod. */
  onDisruption: 'Ignore' | 'Count' | 'Fail';
}

const MEND = 'To wait for it, annotate its pods karpenter.sh/do-not-disrupt=true, or cycle with --method Wait';

/** What the eviction of so many of its pods does to a Job. `job` is unset if it cannot be read. */
export function troubleOfJob(name: string, job: Job | undefined, evicted: number): Trouble | undefined {
  if (job?.onDisruption === 'Ignore') return undefined;
  if (!job)
    return ['warning', 'job', `Job ${name} would lose its work so far, and fail if it has no retry left. ${MEND}`];
  if (job.onDisruption === 'Fail' || evicted > job.retriesLeft) {
    const why = job.onDisruption === 'Fail' ? 'its podFailurePolicy says so' : 'it has too few retries left';
    return ['warning', 'job-fails', `Job ${name} would fail for good, since ${why}. ${MEND}`];
  }
  const cost = `${evicted} of the ${count(job.retriesLeft, 'failure')} that it may still have`;
  return ['warning', 'job', `Job ${name} would start this work over, which counts as ${cost}. ${MEND}`];
}
