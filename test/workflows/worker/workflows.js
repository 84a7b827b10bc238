const {
  CancellationScope,
  defineQuery,
  defineSignal,
  setHandler,
  sleep,
  workflowInfo,
} = require('@temporalio/workflow');

/** Stays in one workflow task until the real clock jumps, and returns by how much. */
exports.spinUntilFrozen = (gapMs) =>
  CancellationScope.cancellable(async () => {
    // Like all of a workflow's code after its first await, the rest runs in a promise's continuation.
    await Promise.resolve();
    const { now } = workflowInfo().unsafe;
    let [last, time] = [now(), now()];
    while (time - last < gapMs) [last, time] = [time, now()];
    return time - last;
  });

/** Returns the time at which it has seen its signal. It does not end at once, or a worker would not cache it. */
exports.timeOfSignal = async (firstTimer) => {
  if (firstTimer) void sleep(firstTimer);
  setHandler(defineQuery('ping'), () => true);
  await new Promise((resolve) => setHandler(defineSignal('go'), resolve));
  const seenAt = Date.now();
  await sleep(1);
  return seenAt;
};
