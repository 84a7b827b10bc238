import { ApplicationFailure } from '@temporalio/activity';
import { until } from '../../../sandbox/until';

/**
 * Only a wait that would never end may reach this. Five tests of a file share the processors with another file, so on a
 * slow machine a step takes many times as long as it does alone.
 */
export const PATIENCE = { timeoutMs: 120_000 };

export interface Call {
  name: string;
  args: unknown[];
  at: number;
  /** Fires when the activity hears that it is cancelled. */
  signal?: AbortSignal;
  /** Unset while it runs. */
  outcome?: 'returned' | 'threw';
}

/** Every call of an activity, which a test can read, hold and fail. A call can be narrowed to those that name a node. */
export class Calls {
  readonly all: Call[] = [];
  private readonly rules = new Set<{ name: string; node?; apply: (signal?: AbortSignal) => Promise<void> }>();

  of(name, node?) {
    return this.all.filter((call) => matches(call, name, node));
  }

  /** Waits for the first such call. */
  first(name, node?) {
    return until(`${name} is called`, () => this.of(name, node)[0], PATIENCE);
  }

  cancelled(name) {
    return until(`${name} is cancelled`, () => this.of(name).some(({ signal }) => signal.aborted), PATIENCE);
  }

  /** Such calls wait, before they have any effect, until they are cancelled or the returned function is called. */
  hold(name, node?) {
    const apply = (signal) =>
      until(`${name} is released`, () => !this.rules.has(rule), { signal, timeoutMs: Infinity });
    const rule = { name, node, apply };
    this.rules.add(rule);
    return () => void this.rules.delete(rule);
  }

  /** The next such call is refused, which is final. */
  refuseOnce(name, node?) {
    this.failOnce(name, node, ApplicationFailure.nonRetryable(`${name} was refused`, 'Refusal'));
  }

  /** The next such call throws, and Temporal tries it again. */
  failOnce(name, node?, error = new Error(`${name} timed out`)) {
    const apply = async () => {
      this.rules.delete(rule);
      throw error;
    };
    const rule = { name, node, apply };
    this.rules.add(rule);
  }

  /** Ends every hold, and forgets the failures that have not happened yet. */
  clearRules() {
    this.rules.clear();
  }

  async make(name, args, work, signal?) {
    const call: Call = { name, args, at: Date.now(), signal };
    this.all.push(call);
    try {
      for (const rule of this.rules) if (matches(call, rule.name, rule.node)) await rule.apply(signal);
      const result = await work();
      call.outcome = 'returned';
      return result;
    } finally {
      call.outcome ??= 'threw';
    }
  }
}

function matches(call, name, node) {
  if (call.name !== name) return false;
  const args = JSON.stringify(call.args);
  return !node || args.includes(node.instanceId) || args.includes(`"${node.name}"`);
}
