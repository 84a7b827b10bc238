import {
  ApplicationFailure,
  CancellationScope,
  defineSignal,
  getExternalWorkflowHandle,
  setDefaultSignalHandler,
  setHandler,
  type SignalDefinition,
  sleep,
} from '@temporalio/workflow';
import { MINUTE, SECOND } from '../../model/runtime/duration';
import { isPatched } from './patches';

const DESCRIPTIONS: Record<string, string> = {
  pause: 'Start no further node or eviction, and stop the timeouts',
  resume: 'End a pause, or approve a canary or a step',
  override: 'Let a health gate decide nothing more. Takes {"gate": "NAME", "reason": "WHY"}',
  abort: 'Stop, and undo all changes',
  set: 'Takes {"concurrency": 2, "timeout": "1h"}, or one of them',
  skip: 'Restore a node and leave it out. Takes {"node": "NAME"}',
  force: 'Delete pods past their budgets. Takes {"node": "NAME", "within": "30s", "reason": "WHY"}',
};

/** Each run has its own. */
const handlers = new Map<string, (argument: unknown) => unknown>();

/** Handles a signal, and tells the Temporal UI's menu what it is for. */
export function onSignal<Args extends unknown[]>(
  signal: SignalDefinition<Args>,
  handler: (argument: NoInfer<Args>[0]) => void | Promise<void>,
  description = DESCRIPTIONS[signal.name] ?? 'Internal: do not send',
): void {
  handlers.set(signal.name, handler);
  setHandler(defineSignal<[Args[0]]>(signal.name), handler, { description });
}

/**
 * Calls `setHandlers`, and then applies the signals that came before, in the order in which they were sent. By itself
 * the SDK would apply them in the order of the handlers, so that a pause could overtake an earlier resume.
 */
export function inOrderSent(setHandlers: () => void): void {
  const early: [name: string, argument: unknown][] = [];
  if (isPatched('signalsInOrder')) {
    setDefaultSignalHandler((name, argument) => void early.push([name, argument]));
    setDefaultSignalHandler(undefined);
  }
  setHandlers();
  for (const [name, argument] of early) handlers.get(name)?.(argument);
}

/** Signals another workflow. Returns false if it is not running. After any other failure it tries again. */
export async function sendSignal<Args extends unknown[]>(id: string, signal: SignalDefinition<Args>, ...args: Args) {
  for (let pause = SECOND; ; pause = Math.min(2 * pause, MINUTE)) {
    try {
      await CancellationScope.nonCancellable(() => getExternalWorkflowHandle(id).signal(signal, ...args));
      return true;
    } catch (error) {
      const hasEnded = error instanceof ApplicationFailure && error.type === 'ExternalWorkflowExecutionNotFound';
      if (hasEnded || !isPatched('signalRetries')) return false;
      await CancellationScope.nonCancellable(() => sleep(pause));
    }
  }
}
