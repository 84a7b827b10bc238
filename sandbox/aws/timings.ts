export const PROFILES = ['fast', 'slow'] as const;
export type Profile = (typeof PROFILES)[number];

/** Milliseconds: exactly so many, or drawn anew each time from a range. */
export type Delay = number | readonly [least: number, most: number];

/** The slow profile runs this many times faster than AWS. */
export const SPEEDUP = 40;

/** For each delay: the fast profile's milliseconds, and the seconds that AWS has been seen to take. */
const DELAYS = {
  /** Each way of a call, to AWS and back. */
  latencyMs: { fast: 0, real: [0.1, 1.5] },
  /** How old the answer to a Describe call of Auto Scaling or EC2 is. AWS gives no bound, and speaks of minutes. */
  readLagMs: { fast: 0, real: [0, 120] },
  /** From a shortfall of instances until the launch starts. */
  scaleOutMs: { fast: 0, real: [3, 20] },
  /** From an excess of instances until the termination starts. */
  scaleInMs: { fast: 0, real: [5, 30] },
  /** From a failed launch until the next try. */
  launchRetryMs: { fast: 1000, real: [40, 80] },
  /** How long a quiet group stays unbalanced before it is rebalanced. */
  rebalanceMs: { fast: 2000, real: [60, 180] },
  /** From launch until the instance is running. */
  bootMs: { fast: 100, real: [5, 33] },
  /** From running until the kubelet registers its Node. */
  joinMs: { fast: 0, real: [30, 50] },
  /** From the machine going down until it is terminated or stopped. */
  shutdownMs: { fast: 100, real: [20, 120] },
  /** From a machine's death until its group finds it unhealthy. */
  healthCheckMs: { fast: 0, real: [60, 120] },
  /** How late a scheduled action runs. */
  scheduledActionMs: { fast: 0, real: [0, 120] },
  /** How long an instance refresh waits for protected and standby instances before it fails. */
  refreshPatienceMs: { fast: 5000, real: [3600, 3600] },
  /** How long a new target of an application or classic load balancer is `initial`. */
  albRegisterMs: { fast: 0, real: [5, 30] },
  /** How long a new target of a network load balancer is `initial`. */
  nlbRegisterMs: { fast: 0, real: [90, 300] },
  /** How long a network load balancer goes on sending new flows to a deregistered target. */
  nlbDeregisterMs: { fast: 0, real: [90, 300] },
  /** From a target starting or ceasing to pass its health check until its state shows that. */
  targetHealthMs: { fast: 500, real: [20, 60] },
  /** From an instance's termination until the cloud controller deletes its Node. Infinity means that none runs. */
  cloudControllerMs: { fast: Infinity, real: [5, 55] },
  /** From an instance's termination until a new one in its zone gets its address and name. Infinity means never. */
  addressReuseMs: { fast: Infinity, real: [240, 240] },
} as const;

export type Timings = { -readonly [Name in keyof typeof DELAYS]: Delay };

export function timingsOf(profile: Profile): Timings {
  const scaled = (seconds: number) => Math.round((seconds * 1000) / SPEEDUP);
  const entries = Object.entries(DELAYS).map(([name, { fast, real }]) => [
    name,
    profile === 'fast' ? fast : real.map(scaled),
  ]);
  return Object.fromEntries(entries) as Timings;
}

export function longest(delay: Delay): number {
  return typeof delay === 'number' ? delay : delay[1];
}
