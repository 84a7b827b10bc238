import { describeHooks } from '../../activities/clients/aws/hooks';
import { Batcher } from '../../activities/runtime/batcher';
import { inParallel, unlessAborted } from '../../activities/runtime/time';
import { type Group, hasAnyClusterTag, isClusterTagged, type Member } from '../../model/clients/aws';
import type { Node } from '../../model/clients/kubernetes';
import { SECOND } from '../../model/runtime/duration';
import { type Hook, isOurHook, mayHold } from '../../model/intake/hooks';
import { unique } from '../../model/runtime/lists';
import { isAllowed, isOurs } from '../../model/cycle/ownership';
import { reasonOf } from '../../model/runtime/text';
import type { ServiceContext } from '../service';

const CLUSTER_TIMEOUT_MS = 2 * SECOND;

export interface Waiting {
  hook: Hook;
  member: Member;
}

/** Knows which groups, hooks and instances are this worker's to serve. It only reads. */
export class Scope {
  readonly queues: string[];
  /** All the hooks, ours or not, of the groups that may hold instances of ours. */
  readonly hooks = new Map<string, Hook[]>();
  private readonly hookReads = new Batcher<null, Hook[]>();

  constructor(private readonly context: Pick<ServiceContext, 'config' | 'clients' | 'log'>) {
    this.queues = unique([...context.config.queueUrl, ...context.config.queueName]);
  }

  get ourHooks(): Hook[] {
    return [...this.hooks.values()].flat().filter((hook) => this.isOurHook(hook));
  }

  isOurHook(hook: Hook): boolean {
    return isOurHook(hook, { queues: this.queues, hookNames: this.context.config.hookNames });
  }

  /** Reads a group's hooks afresh. */
  async readHooks(group: string): Promise<Hook[]> {
    const { aws, settings } = this.context.clients;
    if (!isAllowed(group, settings)) return [];
    const hooks = await this.hookReads.ask(group, null, () => describeHooks(aws, group));
    if (hooks.length > 0) this.hooks.set(group, hooks);
    else this.hooks.delete(group);
    return hooks;
  }

  /** Finds the groups that are ours or hold a Node of ours, and reads their hooks. */
  async discover(): Promise<void> {
    const { settings } = this.context.clients;
    const groups = await this.describe(settings.groups.length > 0 ? settings.groups : undefined);
    const nodes = groups.every((group) => isOurs(group, settings)) ? undefined : await this.nodes().catch(() => null);
    // While the cluster cannot be read, any group may hold its Nodes.
    const holdsNode = ({ members }: Group) => members.some(({ instanceId }) => nodes?.at(instanceId).length !== 0);
    const names = groups.filter((group) => isOurs(group, settings) || holdsNode(group)).map(({ name }) => name);
    for (const name of this.hooks.keys()) if (!names.includes(name)) this.hooks.delete(name);
    await inParallel(names, 4, (name) => this.readHooks(name).catch(this.logGroupError(name)));
  }

  /** The instances that a hook of ours may be holding. */
  async findWaiting(): Promise<Waiting[]> {
    const { fleet } = this.context.clients;
    const { ourHooks } = this;
    const inGroup = async (group: Group) => {
      const warm = await fleet.warmPool(group).catch(this.logGroupError(group.name));
      const hooks = ourHooks.filter((hook) => hook.group === group.name);
      return [...group.members, ...warm].flatMap((member) =>
        hooks.filter((hook) => mayHold(hook, member.state)).map((hook) => ({ hook, member })),
      );
    };
    const groups = await this.describe(unique(ourHooks.map(({ group }) => group)));
    return (await Promise.all(groups.map(inGroup))).flat();
  }

  /**
   * `unknown`: only the cluster could tell, and it does not answer. That is never taken for "no such node", unless the
   * group is tagged as another cluster's, and the instance was no Node when the cluster last answered.
   */
  async ownershipOf(instanceId: string, groupName: string): Promise<'ours' | 'foreign' | 'unknown'> {
    const { cluster, fleet, settings } = this.context.clients;
    const group = await fleet.findOutline(groupName);
    if (group && isOurs(group, settings)) return 'ours';
    // One of our Nodes does not make a group ours that it is not in.
    if (((await fleet.member(instanceId))?.group ?? groupName) !== groupName) return 'foreign';
    try {
      return (await this.nodeOf(instanceId)) ? 'ours' : 'foreign';
    } catch {
      const wasNoNode = cluster.nodes.size > 0 && cluster.nodes.at(instanceId).length === 0;
      const isAnothers = group && hasAnyClusterTag(group.tags) && !isClusterTagged(group.tags, settings.cluster);
      return wasNoNode && isAnothers ? 'foreign' : 'unknown';
    }
  }

  /** Throws when the cluster does not answer promptly. */
  async nodeOf(instanceId: string): Promise<Node | undefined> {
    return (await this.nodes()).at(instanceId)[0];
  }

  private nodes() {
    return unlessAborted(this.context.clients.cluster.nodes.view(), AbortSignal.timeout(CLUSTER_TIMEOUT_MS));
  }

  private async describe(names: string[] | undefined): Promise<Group[]> {
    const { fleet } = this.context.clients;
    if (!names) return fleet.listGroups({});
    return (await Promise.all(names.map((name) => fleet.findGroup(name)))).filter((group) => group !== undefined);
  }

  /** An error in one group must not stop the heartbeats of the others. */
  private logGroupError(group: string) {
    return (error: unknown): never[] => {
      this.context.log.error({ group, error: reasonOf(error) }, 'A group cannot be searched for waiting hooks');
      return [];
    };
  }
}
