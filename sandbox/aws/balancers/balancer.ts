import type { Listener } from '@aws-sdk/client-elastic-load-balancing';
import type { TargetGroup as TargetGroupDescription } from '@aws-sdk/client-elastic-load-balancing-v2';
import { type Account, delayOf } from '../account';
import type { Tags } from '../tags';
import type { Backend, TargetView } from '../types';

export const DEREGISTRATION_DELAY = 'deregistration_delay.timeout_seconds';
const CHECK_EVERY_MS = 50;

export interface Target {
  id: string;
  port: number | undefined;
  health: 'initial' | 'healthy' | 'unhealthy';
  /** When `health` will follow the health check, if the two differ. */
  changesAt: number | undefined;
  /** Set once it is deregistered; resolves when the API no longer shows it. */
  drained: Promise<void> | undefined;
  /** Until when it gets new flows although it is deregistered. That can outlast the drain. */
  lagsUntil: number;
}

/** What a target group and a classic load balancer have in common: targets, which are checked, and which drain. */
export abstract class Balancer {
  abstract readonly kind: TargetView['kind'];
  abstract readonly targetType: string;
  /** The port of a target that is registered without one. */
  abstract readonly port: number | undefined;
  abstract readonly drainSeconds: number;
  abstract readonly isNetwork: boolean;
  abstract readonly isInUse: boolean;
  /** By id, and then by port. */
  private readonly registered = new Map<string, Map<number | undefined, Target>>();
  private readonly deregistered = new Set<Target>();

  constructor(
    private readonly account: Account,
    readonly name: string,
    readonly tags: Tags,
  ) {}

  /** Those that the API shows. */
  targets(id?: string): Target[] {
    const ids = id === undefined ? [...this.registered.keys()] : [id];
    return ids.flatMap((each) => [...(this.registered.get(each)?.values() ?? [])]);
  }

  /** Also those that the API no longer shows, but that still get traffic. */
  targetsInEffect(id?: string): Target[] {
    const lagging = [...this.deregistered].filter((each) => (id ?? each.id) === each.id && isLagging(each));
    return [...new Set([...this.targets(id), ...lagging])];
  }

  find(id: string, port = this.port): Target | undefined {
    return this.registered.get(id)?.get(port);
  }

  serves(id: string): boolean {
    return this.targets(id).some(({ drained }) => !drained);
  }

  getsTraffic(target: Target): boolean {
    return target.drained ? isLagging(target) : this.isInUse && target.health === 'healthy';
  }

  /** Registering a target that is draining starts it afresh. */
  register(id: string, port = this.port): void {
    if (this.find(id, port) && !this.find(id, port)?.drained) return;
    const changesAt = Date.now() + delayOf(this.account, this.isNetwork ? 'nlbRegisterMs' : 'albRegisterMs', this.name);
    const target: Target = { id, port, health: 'initial', changesAt, drained: undefined, lagsUntil: 0 };
    for (const old of this.deregistered) if (old.id === id && old.port === port) this.deregistered.delete(old);
    const ports = this.registered.get(id) ?? new Map<number | undefined, Target>();
    this.registered.set(id, ports.set(port, target));
    this.check(target);
  }

  /** A repeat does not restart the drain. */
  deregister(id: string, port = this.port): Promise<void> {
    const { account, name } = this;
    const target = this.find(id, port);
    if (!target || target.drained) return target?.drained ?? Promise.resolve();
    const lagMs = this.isNetwork && this.getsTraffic(target) ? delayOf(account, 'nlbDeregisterMs', name) : 0;
    target.lagsUntil = Date.now() + lagMs;
    this.deregistered.add(target);
    const endsEarly = account.switches.get('idleTargetDrain', name) === 'ends-early';
    const drainMs = Math.min(this.drainSeconds * 1000, endsEarly ? lagMs : Infinity);
    const remove = () => {
      if (this.find(id, port) === target) this.registered.get(id)?.delete(port);
    };
    if (drainMs === 0) remove();
    return (target.drained = account.clock.sleep(drainMs).then(remove));
  }

  async deregisterAll(id: string): Promise<void> {
    await Promise.all(this.targets(id).map(({ port }) => this.deregister(id, port)));
  }

  /** A terminated instance drops out by itself. */
  forget(id: string): void {
    this.registered.delete(id);
    for (const target of this.deregistered) if (target.id === id) this.deregistered.delete(target);
  }

  /** Checks each target's health, and sends a request to each one that gets traffic. */
  tick(): void {
    for (const target of this.deregistered) if (!isLagging(target)) this.deregistered.delete(target);
    for (const target of this.targetsInEffect()) {
      if (!target.drained) this.check(target);
      if (this.getsTraffic(target) && this.backendOf(target) === 'down')
        this.account.events.emit('request-dropped', { balancer: this.name, instanceId: target.id });
    }
  }

  private check(target: Target): void {
    const result = this.backendOf(target) === 'ready' ? 'healthy' : 'unhealthy';
    if (result === target.health) {
      target.changesAt = undefined;
      return;
    }
    target.changesAt ??= Date.now() + delayOf(this.account, 'targetHealthMs', this.name);
    if (Date.now() >= target.changesAt) Object.assign(target, { health: result, changesAt: undefined });
  }

  private backendOf({ id }: Target): Backend {
    if (this.targetType !== 'instance') return 'ready';
    const { machines, backends } = this.account;
    return machines.get(id)?.state === 'running' ? backends.get('stateOf', this.name)(id) : 'down';
  }
}

function isLagging({ lagsUntil }: Target): boolean {
  return Date.now() < lagsUntil;
}

export function balancersOf(account: Account): Balancer[] {
  return [...account.targetGroups.values(), ...account.classicBalancers.values()];
}

export function startBalancers(account: Account): void {
  account.clock.every(CHECK_EVERY_MS, () => {
    for (const balancer of balancersOf(account)) balancer.tick();
  });
}

/** The targets of every balancer, or only those of one instance. */
export function targetsOf(account: Account, instanceId?: string): TargetView[] {
  return balancersOf(account).flatMap((balancer) =>
    balancer.targetsInEffect(instanceId).map((target) => ({
      balancer: balancer.name,
      kind: balancer.kind,
      id: target.id,
      port: target.port,
      state: target.drained ? 'draining' : 'serving',
      health: target.health,
    })),
  );
}

export class TargetGroup extends Balancer {
  readonly kind = 'target-group';
  readonly attributes = new Map([[DEREGISTRATION_DELAY, '300']]);

  constructor(
    account: Account,
    tags: Tags,
    readonly description: TargetGroupDescription & {
      TargetGroupName: string;
      TargetGroupArn: string;
      TargetType: string;
      LoadBalancerArns: string[];
    },
  ) {
    super(account, description.TargetGroupName, tags);
  }

  get targetType(): string {
    return this.description.TargetType;
  }

  get port(): number | undefined {
    return this.description.Port;
  }

  get drainSeconds(): number {
    return Number(this.attributes.get(DEREGISTRATION_DELAY));
  }

  get isNetwork(): boolean {
    return isNetworkProtocol(this.description.Protocol);
  }

  get isInUse(): boolean {
    return this.description.LoadBalancerArns.length > 0;
  }
}

export function isNetworkProtocol(protocol = ''): boolean {
  return /TCP|UDP|TLS|QUIC/.test(protocol);
}

export class ClassicBalancer extends Balancer {
  readonly kind = 'classic';
  readonly targetType = 'instance';
  readonly port = undefined;
  readonly isNetwork = false;
  readonly isInUse = true;
  readonly created = new Date();
  listeners: Listener[] = [];
  zones: string[] = [];
  connectionDraining = { Enabled: false, Timeout: 300 };

  get drainSeconds(): number {
    return this.connectionDraining.Enabled ? this.connectionDraining.Timeout : 0;
  }
}
