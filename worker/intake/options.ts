import { endpointFault } from '../../model/checks/endpoint';
import { HOUR, MINUTE, SECOND } from '../../model/runtime/duration';
import { queueAddressOf } from '../../model/intake/hooks';
import { POLICIES } from '../../model/intake/interruptions';
import { choice, duration, DURATION_PATTERN, list, listOfItems, type Option, spelt, toggle } from '../option-kinds';

/** `pattern` matches at least every valid item. */
function listOf(expects: string, pattern: string, isValid: (item: string) => boolean, help: string): Option<string[]> {
  const plain = { ...list(help), spelling: listOfItems(pattern, { type: ['string', 'integer', 'boolean'] }) };
  return { ...plain, expects, read: (value) => (plain.read(value)?.every(isValid) ? plain.read(value) : undefined) };
}

const queues = (help: string) =>
  listOf(
    'a list of SQS queue names or URLs',
    '(https?://[^\\s/@]+/[0-9]{12}/)?[\\w-]{1,80}([.]fifo)?',
    (queue) => queueAddressOf(queue) !== undefined,
    help,
  );

/** A bare number is seconds, as lifecycle-manager takes it. */
function seconds(fallback: number, help: string, most = Infinity): Option<number> {
  const plain = duration(fallback, help);
  return {
    ...plain,
    expects: most === Infinity ? plain.expects : `a duration from 1s to ${most / SECOND}s`,
    spelling: spelt(`[0-9]+|[+]?(${DURATION_PATTERN})+`, {
      type: ['string', 'integer'],
      allOf: plain.spelling?.allOf,
      minimum: 1,
      ...(most < Infinity && { maximum: most / SECOND }),
    }),
    read(value) {
      const ms = plain.read(/^\d+$/.test(value) ? `${value}s` : value) ?? 0;
      return ms >= SECOND && ms <= most ? ms : undefined;
    },
  };
}

export const INTAKE_OPTIONS = {
  queueUrl: queues('The SQS queues to read. A lifecycle hook that targets one of them is ours'),
  queueName: queues('More queues, by name'),
  hookNames: listOf(
    'a list of lifecycle hook names',
    '[\\w/-]{1,255}',
    (name) => /^[\w/-]{1,255}$/.test(name),
    'Lifecycle hooks that are ours although they target no queue of ours, as with EventBridge or SNS',
  ),
  observe: toggle(false, 'Only log what the worker would do: receive no message, run no workflow, change nothing'),
  maxTimeToProcessMs: seconds(HOUR, 'How long a terminate hook is held for a drain, at most'),
  launchTimeoutMs: seconds(15 * MINUTE, 'How long a launch hook waits for a Ready node before it is abandoned'),
  launchChecks: listOf(
    'a list of http or https URLs, which may hold {{ .NodeIP }}',
    '[hH][tT][tT][pP][sS]?:[^,]+',
    (endpoint) => endpointFault(endpoint) === undefined,
    'URLs that must answer 200 before a launch hook is completed',
  ),
  onSpot: choice(POLICIES, 'drain', 'What a spot interruption warning leads to'),
  onStateChange: choice(POLICIES, 'drain', "What an instance's stopping or shutting down leads to"),
  onMaintenance: choice(POLICIES, 'replace', 'What scheduled maintenance leads to'),
  onRebalance: choice(POLICIES, 'ignore', 'What a rebalance recommendation leads to'),
  replaceLeadMs: seconds(30 * MINUTE, 'How long before its maintenance a node that is not yet replaced is drained'),
  sweepIntervalMs: seconds(
    MINUTE,
    'How often groups are searched for hooks; waiting ones are sought more often if need be',
  ),
  pollingIntervalMs: seconds(20 * SECOND, 'How long one poll of a queue waits for a message', 20 * SECOND),
  queueVisibilityMs: seconds(30 * SECOND, 'How soon a message comes back after its worker has died', 12 * HOUR),
};
