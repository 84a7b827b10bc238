const {
  CancellationScope,
  defineQuery,
  defineSignal,
  scheduleActivity,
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

/** Puts the time at which it has seen its signal into a command, where no later replay can correct it. */
exports.timeOfSignal = async (firstTimer) => {
  // Cancelled in the task that starts it, a timer makes commands but no event.
  const scope = new CancellationScope();
  if (firstTimer) scope.run(() => sleep('1h')).catch(() => undefined);
  if (firstTimer === 'cancelled') scope.cancel();
  setHandler(defineQuery('ping'), () => true);
  await new Promise((resolve) => setHandler(defineSignal('go'), resolve));
  await sleep(1, { summary: String(Date.now()) });
};

/** The same, with an activity that it gives up at once on a signal, so that the activity's end is no news to it. */
exports.timeOfSignalAfterCancel = () => {
  const scope = new CancellationScope();
  const options = { startToCloseTimeout: '1h', cancellationType: 'TRY_CANCEL' };
  scope.run(() => scheduleActivity('idle', [], options)).catch(() => undefined);
  setHandler(defineSignal('cancel'), () => scope.cancel());
  return exports.timeOfSignal();
};
