import { defineSignal, setHandler, type SignalDefinition } from '@temporalio/workflow';

const DESCRIPTIONS: Record<string, string> = {
  pause: 'Start no further node or eviction, and stop the timeouts',
  resume: 'End a pause, or approve a canary',
  abort: 'Stop, and undo all changes',
  set: 'Takes {"concurrency": 2, "timeout": "1h"}, or one of them',
  skip: 'Restore a node and leave it out. Takes {"node": "NAME"}',
  force: 'Delete pods past their budgets. Takes {"node": "NAME", "within": "30s", "reason": "WHY"}',
};

/** Handles a signal, and tells the Temporal UI's menu what it is for. */
export function onSignal<Args extends unknown[]>(
  signal: SignalDefinition<Args>,
  handler: (argument: NoInfer<Args>[0]) => void,
): void {
  const description = DESCRIPTIONS[signal.name] ?? 'Internal: do not send';
  setHandler(defineSignal<[Args[0]]>(signal.name), handler, { description });
}
