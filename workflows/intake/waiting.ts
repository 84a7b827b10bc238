import { setCurrentDetails, setHandler } from '@temporalio/workflow';
import { progress } from '../../model/messages';
import { isoTime } from '../../model/status/status';
import { escapeMarkdown } from '../../model/runtime/text';

/** Shows in the Temporal UI what the workflow waits for, since when and until when. */
export function showWait(what: string, until: number | undefined): void {
  const limit = until === undefined ? '' : `, until ${isoTime(until)}`;
  setCurrentDetails(`Waiting since ${isoTime(Date.now())}${limit}: ${escapeMarkdown(what)}`);
}

export function showProgress(until: () => number | undefined): void {
  setHandler(progress, ({ waitingFor }) => showWait(waitingFor.join('; '), until()));
}
