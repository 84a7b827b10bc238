export interface Fault {
  /** How many calls it has struck so far. */
  readonly hits: number;
  remove(): void;
}

export interface Hold<Call> {
  /** Resolves with the call once it is being held. */
  readonly reached: Promise<Call>;
  /** Lets the call go on. Before any call has matched, it withdraws the hold. */
  release(): void;
}

/** `before`: the call has had no effect yet. `after`: it has been applied, and the reply has not been sent. */
export type HoldPoint = 'before' | 'after';

interface Injected<Call, Kind> {
  kind: Kind;
  match: (call: Call) => boolean;
  times: number;
  hits: number;
}

interface Barrier<Call> {
  point: HoldPoint;
  match: (call: Call) => boolean;
  stop: (call: Call) => Promise<void>;
}

/** What a test wants to go wrong with a server's calls. The server uses `expects`, `strike` and `pass`. */
export class Faults<Call, Kind> {
  private readonly injected = new Set<Injected<Call, Kind>>();
  private readonly barriers = new Set<Barrier<Call>>();
  private readonly releases = new Set<() => void>();
  private readonly observers: ((call: Call) => void)[] = [];

  /** Strikes the first `times` matching calls; by default all of them, until it is removed. */
  inject(kind: Kind, match: (call: Call) => boolean, { times = Infinity }: { times?: number } = {}): Fault {
    const fault = { kind, match, times, hits: 0 };
    this.injected.add(fault);
    return {
      get hits() {
        return fault.hits;
      },
      remove: () => void this.injected.delete(fault),
    };
  }

  /** Stops the first matching call at an exact point, so that a test can kill its caller there. */
  hold(match: (call: Call) => boolean, point: HoldPoint): Hold<Call> {
    const reached = deferred<Call>();
    const released = deferred<undefined>();
    const stop = (call: Call) => {
      reached.resolve(call);
      return released.promise;
    };
    const barrier = { point, match, stop };
    const release = () => {
      this.barriers.delete(barrier);
      this.releases.delete(release);
      released.resolve(undefined);
    };
    this.barriers.add(barrier);
    this.releases.add(release);
    return { reached: reached.promise, release };
  }

  /** Shows each call as it arrives, before it has had any effect. */
  observe(observer: (call: Call) => void): void {
    this.observers.push(observer);
  }

  /** Removes every fault and releases every hold. */
  clear(): void {
    this.injected.clear();
    for (const release of this.releases) release();
  }

  /** Whether a fault of this kind may still strike. */
  expects(kind: Kind): boolean {
    return [...this.injected].some((fault) => fault.kind === kind && fault.hits < fault.times);
  }

  /** The fault that strikes this call, if any: the earliest injected, among the kinds that can apply to the call. */
  strike(call: Call, applies: (kind: Kind) => boolean = () => true): Kind | undefined {
    for (const fault of this.injected) {
      if (fault.hits < fault.times && applies(fault.kind) && fault.match(call)) {
        fault.hits += 1;
        return fault.kind;
      }
    }
    return undefined;
  }

  /**
   * Waits for as long as the call is held at this point, and tells whether it was.
   * The server must drop a call held `before` whose client has gone away meanwhile.
   */
  async pass(call: Call, point: HoldPoint): Promise<boolean> {
    if (point === 'before') for (const observer of this.observers) observer(call);
    for (const barrier of this.barriers) {
      if (barrier.point === point && barrier.match(call)) {
        this.barriers.delete(barrier);
        await barrier.stop(call);
        return true;
      }
    }
    return false;
  }
}

function deferred<T>(): { promise: Promise<T>; resolve: (value: T) => void } {
  let resolve!: (value: T) => void;
  const promise = new Promise<T>((settle) => (resolve = settle));
  return { promise, resolve };
}
