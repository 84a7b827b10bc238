import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { WorkflowInfo } from '@temporalio/workflow';
import { asActivity } from '../../activities/runtime/task';
import type { PhaseChange } from '../../model/status/events';
import { taskQueueOf } from '../../model/runtime/ids';
import type { Channel, NotifierActivities, Subject } from '../../model/notify/notifications';
import { escapeMarkdown, reasonOf, truncate } from '../../model/runtime/text';
import { notifications } from '../metrics/counters';
import type { ServiceContext } from '../service';
import { awaitNews } from './news';
import { sendNotice } from './notices';
import { post, undelivered } from './post';
import { Slack } from './slack';
import { tellOfStalls } from './stalls';

/**
 * Sees to it that a cycle has its notifiers, one for each channel, so that neither holds up the other. It is called at
 * every change of phase, which makes up for a start that was lost with its worker.
 */
export function startNotifiers(context: ServiceContext, cycle: WorkflowInfo, { startedAt }: PhaseChange): void {
  const { config, temporal, log } = context;
  const { workflowId: id, firstExecutionRunId: runId } = cycle;
  for (const channel of Object.keys(config.channels) as Channel[]) {
    const subject: Subject = { id, runId, startedAt, channel };
    temporal.workflow
      .start('notifyOfCycle', {
        workflowId: `notify/${config.cluster}/${channel}/${runId}`,
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        taskQueue: taskQueueOf(config.cluster),
        args: [subject],
        staticSummary: truncate(escapeMarkdown(`Tells ${channel} of ${id}`), 190),
      })
      .catch((error: unknown) => {
        if (error instanceof WorkflowExecutionAlreadyStartedError) return;
        log.warn({ workflow: id, channel, error: reasonOf(error) }, 'A notifier could not be started');
      });
  }
}

export function notifierActivities(context: ServiceContext): NotifierActivities {
  const { config, clients } = context;
  const { slack, webhook } = config.channels;
  const inSlack = <T>(send: (to: Slack) => Promise<T>) =>
    counted('slack', () => slack && send(new Slack(config.slackApiUrl, slack)));
  const toWebhook = async (body: object) => {
    const send = () => webhook && post('The webhook', webhook.url(), body);
    await (await counted('webhook', send)).body?.cancel();
  };
  return {
    awaitNews: asActivity(clients, (task, subject, last) =>
      awaitNews(task, subject, last, config.notifyBlockedAfterMs),
    ),
    showInSlack: (digest, posted) => inSlack((to) => to.show(digest, posted)),
    replyInSlack: (notification, posted) => inSlack((to) => to.reply(notification, posted)),
    callWebhook: (notification, cycle) => toWebhook({ ...notification, cycle }),
    tellOfStalls: (report) => tellOfStalls(context, report),
    async tellOfRollout(notices) {
      for (const notice of notices) await sendNotice(context, notice, `of ${notice.rollout}`);
      return Object.keys(config.channels).length > 0;
    },
    deliverStall: (channel, notice) => (channel === 'slack' ? inSlack((to) => to.say(notice.text)) : toWebhook(notice)),
  };
}

/** `send` gives `undefined` on a worker that lacks the channel's settings. Another one may have them. */
async function counted<T>(channel: Channel, send: () => Promise<T> | undefined): Promise<T> {
  try {
    const result = await (send() ?? Promise.reject(undelivered(`This worker has no settings for ${channel}`)));
    notifications.inc({ channel, result: 'sent' });
    return result;
  } catch (error) {
    notifications.inc({ channel, result: 'failed' });
    throw error;
  }
}
