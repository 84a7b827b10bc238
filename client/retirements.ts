import type { NodeRequest } from '../model/request';
import { escapeMarkdown } from '../model/text';
import { runErrand } from './errand';
import { RefusedError } from './errors';
import type { Link } from './link';
import { readDuration } from './values';

export interface DrainOptions {
  /** How long the node may take to empty before the drain fails and is undone, as a Go duration. Default: `3h`. */
  timeout?: string;
  /** Pods still there this long after the cordon are deleted, whatever their budgets say. Default: never. */
  terminationGracePeriod?: string;
  /** Consent to disturb an etcd that would go down, or whose health cannot be read. Default: false. */
  acceptEtcdRisk?: boolean;
}

export interface RetireOptions extends DrainOptions {
  /** Lower the group's desired capacity, so that no replacement comes. Default: false. */
  shrink?: boolean;
}

export interface StartedRetirement {
  id: string;
  /** The Node's name. */
  node: string;
}

/** A Node's name is a DNS subdomain, and so is an instance id. */
const NODE_NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;

export async function startRetirement(
  link: Link,
  action: NodeRequest['action'],
  node: string,
  { shrink, timeout, terminationGracePeriod, acceptEtcdRisk }: RetireOptions,
): Promise<StartedRetirement> {
  if (!NODE_NAME.test(node)) throw new RefusedError(`"${node}" is neither a node's name nor an instance id`);
  const input: NodeRequest = {
    node,
    action,
    shrink,
    acceptEtcdRisk,
    timeoutMs: readDuration('The timeout', timeout),
    terminationGracePeriodMs: readDuration('The termination grace period', terminationGracePeriod),
  };
  return runErrand(link, {
    type: 'startRetirement',
    prefix: 'request',
    subject: `${action}-${node}`,
    summary: escapeMarkdown(`${link.settings.identity} asks to ${action} ${node}`.slice(0, 150)),
    input,
  });
}
