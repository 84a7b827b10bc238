import { setMaxListeners } from 'node:events';
import { SQS } from '@aws-sdk/client-sqs';
import { SECOND } from '../../model/runtime/duration';
import { logRetry } from '../log';
import { counting } from '../metrics/calls';
import type { ServiceContext } from '../service';
import { awaitTemporalCalls } from './temporal-calls';
import { DrainsWithoutTemporal } from './drains-without-temporal';
import { HookIntake } from './hooks';
import { takeInterruption } from './interruptions';
import { HookHeartbeater } from './hook-heartbeater';
import { takeClosedEvent } from './maintenance';
import { Queue } from './queue';
import { type Handlers, Reader } from './reader';
import { Scope } from './scope';
import { sweep } from './sweep';

export { type IntakeCounts, intakeCounts } from './counts';

/** Reads the queues, sweeps for hooks that no notice told of, and keeps hooks alive. None of it needs Temporal to be up. */
export async function runIntake(context: ServiceContext): Promise<void> {
  const { config, log } = context;
  const scope = new Scope(context);
  if (scope.queues.length + config.hookNames.length === 0) {
    log.info('No queue and no hook name is set, so lifecycle hooks and interruptions are not handled');
    return;
  }
  // Each hook and each held message sleeps on it.
  setMaxListeners(0, context.stop);
  const drains = new DrainsWithoutTemporal(context);
  const hooks = new HookIntake(context, scope, new HookHeartbeater(context), drains);
  const handlers: Handlers = {
    take(notice) {
      if (notice.kind === 'hook') return hooks.take(notice);
      if (notice.kind === 'maintenance-over') return takeClosedEvent(context, notice);
      return takeInterruption(context, scope, drains, notice);
    },
    hooksChanged: (group) => scope.readHooks(group),
  };
  // SQS needs no pacing, and the SDK's own retries stop at once when a long poll is aborted.
  const sqs = new SQS({
    region: config.region,
    useQueueUrlAsEndpoint: false,
    requestHandler: { connectionTimeout: 5 * SECOND, requestTimeout: 30 * SECOND, throwOnRequestTimeout: true },
  });
  const onFault = (action: string, error: string) => context.stop.aborted || logRetry(log)({ action, error });
  sqs.middlewareStack.add(counting('sqs', onFault), { step: 'finalizeRequest' });

  log.info({ queues: scope.queues, hookNames: config.hookNames }, 'Intake started');
  await Promise.all([
    sweep(context, scope, { visit: (waiting) => hooks.adopt(waiting) }),
    ...scope.queues.map((address) => new Reader(context, new Queue(sqs, address, config), handlers).run()),
  ]);
  await awaitTemporalCalls();
  sqs.destroy();
}
