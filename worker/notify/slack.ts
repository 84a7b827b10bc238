import { fieldOf, textOf } from '../../model/status/interventions';
import type { Digest, Notification, Posted } from '../../model/notify/notifications';
import { truncate } from '../../model/runtime/text';
import type { Channels } from './options';
import { codeIn, post, undelivered } from './post';

const COLOURS = { running: '#3a72f4', Successful: '#1dd32c', Failed: '#e52023', attention: '#f2a93b' };
const PASSING_ERRORS = /^(ratelimited|rate_limited|internal_error|fatal_error|service_unavailable|request_timeout)$/;

/** Slack reads these three as mentions and links, even with its markup turned off. */
const escape = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
const plain = (text: string, length = 400) => ({
  type: 'plain_text',
  text: escape(truncate(text, length)),
  emoji: false,
});

/** One message for a cycle, and its thread. Nothing that it sends is read as markup. */
export class Slack {
  constructor(
    private readonly api: string,
    private readonly access: NonNullable<Channels['slack']>,
  ) {}

  async show(digest: Digest, posted?: Posted): Promise<Posted> {
    const message = messageOf(digest, this.access.clusterName ?? digest.cluster);
    const answer = await this.call(posted ? 'chat.update' : 'chat.postMessage', { ...message, ...posted });
    // An update takes only the channel's id, which the answer has even if a name was given.
    return posted ?? { channel: textOf(answer, 'channel') ?? this.access.channel, ts: textOf(answer, 'ts') ?? '' };
  }

  /** An edit alerts nobody, so what needs a person is shown in the channel too. */
  async reply({ event, text }: Notification, { channel, ts }: Posted): Promise<void> {
    const needsPerson = event !== 'started' && event !== 'finished';
    await this.call('chat.postMessage', { channel, thread_ts: ts, reply_broadcast: needsPerson, text: escape(text) });
  }

  /** A message that belongs to no cycle. */
  async say(text: string): Promise<void> {
    await this.call('chat.postMessage', { text: escape(text) });
  }

  private async call(method: string, message: object): Promise<unknown> {
    const asText = { mrkdwn: false, parse: 'none', link_names: false, unfurl_links: false, unfurl_media: false };
    const body = { channel: this.access.channel, ...asText, ...message };
    const response = await post('Slack', `${this.api}/${method}`, body, {
      authorization: `Bearer ${this.access.token()}`,
    });
    const answer: unknown = await response.json().catch(() => undefined);
    if (fieldOf(answer, 'ok') === true) return answer;
    const code = codeIn(fieldOf(answer, 'error'));
    const nonRetryable = code !== undefined && !PASSING_ERRORS.test(code);
    throw undelivered(`Slack refused ${method}: ${code ?? 'no reason given'}`, { nonRetryable });
  }
}

function messageOf(digest: Digest, cluster: string) {
  const { id, phase, paused, awaitingApproval, progress, blocked } = digest;
  const share = progress.total > 0 ? ` (${Math.floor((100 * progress.done) / progress.total)}%)` : '';
  const state = awaitingApproval ? 'awaiting approval' : `${phase}${paused ? ', paused' : ''}`;
  const facts = {
    Progress: `${progress.done}/${progress.total}${share}`,
    Cluster: cluster,
    Groups: digest.groups.join(', '),
    Strategy: digest.strategy,
    Concurrency: digest.concurrency,
  };
  const fields = Object.entries(facts).flatMap(([name, value]) => (value ? plain(`${name}: ${value}`) : []));
  const lines = [digest.message ?? [], blocked.slice(0, 5).map(({ node, waitingFor }) => `${node}: ${waitingFor}`)];
  const blocks = [
    { type: 'section', fields },
    ...lines.flat().flatMap((line) => (line ? { type: 'section', text: plain(line, 600) } : [])),
  ];
  const needsPerson = paused || awaitingApproval || blocked.length > 0 || phase === 'Healing' || phase === 'Aborted';
  const color =
    phase === 'Successful' || phase === 'Failed' ? COLOURS[phase] : COLOURS[needsPerson ? 'attention' : 'running'];
  // An update has no switch for markup. Where there are blocks, `text` is used only for alerts.
  const title = `${id}: ${state}`;
  return { text: escape(title), blocks: [{ type: 'section', text: plain(title) }], attachments: [{ color, blocks }] };
}
