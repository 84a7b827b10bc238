import type { Listener } from '@aws-sdk/client-elastic-load-balancing';
import type { TargetGroup as TargetGroupDescription } from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Clock } from '../clock';
import type { Tags } from '../tags';
import type { TargetView } from '../types';
import type { World } from '../world';

export const DEREGISTRATION_DELAY = 'deregistration_delay.timeout_seconds';

export interface Target {
  id: string;
  port: number | undefined;
  /** Set while it drains; resolves when it has gone. */
  drained: Promise<void> | undefined;
}

/** What a target group and a classic load balancer have in common: targets, which drain when they are deregistered. */
export abstract class Balancer {
  abstract readonly kind: TargetView['kind'];
  abstract readonly targetType: string;
  /** The port of a target that is registered without one. */
  abstract readonly port: number | undefined;
  abstract readonly drainSeconds: number;
  /** By id, and then by port. */
  private readonly registered = new Map<string, Map<number | undefined, Target>>();

  constructor(
    private readonly clock: Clock,
    readonly name: string,
    readonly tags: Tags,
  ) {}

  targets(id?: string): Target[] {
    const ids = id === undefined ? [...this.registered.keys()] : [id];
    return ids.flatMap((each) => [...(this.registered.get(each)?.values() ?? [])]);
  }

  find(id: string, port = this.port): Target | undefined {
    return this.registered.get(id)?.get(port);
  }

  serves(id: string): boolean {
    return this.targets(id).some(({ drained }) => !drained);
  }

  /** Registering a target that is draining puts it back in service. */
  register(id: string, port = this.port): void {
    const ports = this.registered.get(id) ?? new Map<number | undefined, Target>();
    this.registered.set(id, ports.set(port, { id, port, drained: undefined }));
  }

  /** The drain lasts its full time, connections or none, and a repeat does not restart it. */
  deregister(id: string, port = this.port): Promise<void> {
    const target = this.find(id, port);
    if (!target) return Promise.resolve();
    const remove = () => {
      if (this.find(id, port) === target) this.registered.get(id)?.delete(port);
    };
    if (this.drainSeconds === 0) remove();
    return (target.drained ??= this.clock.sleep(this.drainSeconds * 1000).then(remove));
  }

  async deregisterAll(id: string): Promise<void> {
    await Promise.all(this.targets(id).map(({ port }) => this.deregister(id, port)));
  }

  /** A terminated instance drops out by itself. */
  forget(id: string): void {
    this.registered.delete(id);
  }
}

/** The targets of every balancer, or only those of one instance. */
export function targetsOf(world: World, instanceId?: string): TargetView[] {
  return [...world.targetGroups.values(), ...world.classicBalancers.values()].flatMap((balancer) =>
    balancer.targets(instanceId).map(({ id, port, drained }) => ({
      balancer: balancer.name,
      kind: balancer.kind,
      id,
      port,
      state: drained ? 'draining' : 'serving',
    })),
  );
}

export class TargetGroup extends Balancer {
  readonly kind = 'target-group';
  readonly attributes = new Map([[DEREGISTRATION_DELAY, '300']]);

  constructor(
    clock: Clock,
    tags: Tags,
    readonly description: TargetGroupDescription & {
      TargetGroupName: string;
      TargetGroupArn: string;
      TargetType: string;
    },
  ) {
    super(clock, description.TargetGroupName, tags);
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
}

export class ClassicBalancer extends Balancer {
  readonly kind = 'classic';
  readonly targetType = 'instance';
  readonly port = undefined;
  readonly created = new Date();
  listeners: Listener[] = [];
  zones: string[] = [];
  connectionDraining = { Enabled: false, Timeout: 300 };

  get drainSeconds(): number {
    return this.connectionDraining.Enabled ? this.connectionDraining.Timeout : 0;
  }
}
