import { readFileSync } from 'node:fs';
import { MINUTE } from '../../model/runtime/duration';
import { duration, type Option, spelt } from '../option-kinds';

const SLACK_API = 'https://slack.com/api';
const TOKEN = 'SLACK_BOT_USER_OAUTH_ACCESS_TOKEN';

function isPlainUrl(text: string): boolean {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url !== undefined && /^https?:$/.test(url.protocol) && url.username + url.password === '';
}

const slackApiUrl: Option<string> = {
  help: "The address of Slack's API",
  expects: 'an http or https URL',
  default: SLACK_API,
  shownDefault: SLACK_API,
  spelling: spelt('\\s*[hH][tT][tT][pP][sS]?:.+\\s*'),
  read: (value) => (isPlainUrl(value) ? value.replace(/\/+$/, '') : undefined),
};

export const NOTIFY_OPTIONS = {
  notifyBlockedAfterMs: duration(15 * MINUTE, 'How long a blocked node has been in its step before people are told'),
  slackApiUrl,
};

/** Secrets are kept behind functions, so that logging or recording the configuration cannot give them away. */
export interface Channels {
  slack?: { token: () => string; channel: string; clusterName?: string };
  webhook?: { url: () => string };
}

/** These come from the environment alone, and no problem quotes them. Slack's variables are those of Cyclops. */
export function readChannels(env: Readonly<Record<string, string | undefined>>, problems: string[]): Channels {
  const { [`${TOKEN}_FILE`]: file, [TOKEN]: given = '', SLACK_CHANNEL_ID: channel, NODEROLL_WEBHOOK_URL: url } = env;
  const channels: Channels = {};
  if (url && !isPlainUrl(url)) problems.push('NODEROLL_WEBHOOK_URL must be an http or https URL with no user in it');
  else if (url) channels.webhook = { url: () => url };

  if (!file && !given && !channel) return channels;
  // The file is read for each message, so that a token can be rotated.
  const token = () => (file ? readFileSync(file, 'utf8') : given).trim();
  try {
    if (!/^[!-~]+$/.test(token())) problems.push(`Slack needs a token of one word, in ${TOKEN} or ${TOKEN}_FILE`);
  } catch {
    problems.push(`${TOKEN}_FILE must name a file that can be read`);
  }
  if (channel) channels.slack = { token, channel, clusterName: env.CLUSTER_NAME || undefined };
  else problems.push('Slack needs a channel: set SLACK_CHANNEL_ID');
  return channels;
}
