import { sleep } from '../../activities/runtime/time';
import { CYCLOPS_API, NODEROLL_API } from '../../model/input/schema';
import { reasonOf } from '../../model/runtime/text';
import type { ServiceContext } from '../service';
import { syncChildren } from './children';
import { Collection, type Resource, wasOvertaken } from './collection';
import { Cycles } from './cycles';
import { reviewNodeGroup } from './node-groups';
import { reconcile } from './reconcile';
import { isCyclops, type Request, titleOf } from './request';
import { type ScheduleResource, syncSchedule } from './schedules';
import type { GroupStatus, NodeState, RequestStatus, ScheduleStatus } from './shapes';

/** A kind that is not installed is looked for once in this many passes. */
const PASSES_PER_LOOK = 5;
/** A schedule whose resource has not changed, and that has had a check, is read once in this many. */
const PASSES_PER_SCHEDULE = 15;

/** Runs the cycles that CycleNodeRequests and Schedules ask for, and writes back how they stand. */
export async function serveResources(context: ServiceContext): Promise<void> {
  const { config, stop } = context;
  const controller = new Controller(context);
  while (!stop.aborted) {
    controller.pass();
    // Out of step with the other workers, so that they seldom race for the same write.
    await sleep(config.resourceSyncIntervalMs * (0.75 + Math.random() / 2), stop).catch(() => undefined);
  }
  await controller.close();
}

interface Api {
  requests: Collection<RequestStatus>;
  children: Collection<NodeState>;
}

class Controller {
  private readonly apis: Api[];
  private readonly groups: Collection<GroupStatus>;
  private readonly schedules: Collection<ScheduleStatus>;
  private readonly cycles: Cycles;
  private readonly busy = new Set<string>();
  /** How each job that is failing has failed, and how many times in a row. */
  private readonly faults = new Map<string, { fault: string; times: number }>();
  /** When each version of a request was first seen. A watch makes a new object of every version. */
  private readonly firstSeen = new WeakMap<Request, number>();
  /** The versions of NodeGroups whose status has been written. */
  private readonly reviewed = new WeakSet<Resource<GroupStatus>>();
  /** When each version of a Schedule is next brought in step. */
  private readonly syncAt = new WeakMap<ScheduleResource, number>();
  private closed = false;

  constructor(private readonly context: ServiceContext) {
    const { config, clients, temporal } = context;
    const lookEveryMs = PASSES_PER_LOOK * config.resourceSyncIntervalMs;
    const collection = <Status>(apiVersion: string, plural: string, statusSubresource: boolean) =>
      new Collection<Status>(clients.cluster.api, apiVersion, plural, { lookEveryMs, statusSubresource });
    this.apis = [NODEROLL_API, ...(config.serveCyclops ? [CYCLOPS_API] : [])].map((apiVersion) => ({
      requests: collection(apiVersion, 'cyclenoderequests', apiVersion === NODEROLL_API),
      children: collection(apiVersion, 'cyclenodestatuses', false),
    }));
    this.groups = collection(NODEROLL_API, 'nodegroups', true);
    this.schedules = collection(NODEROLL_API, 'schedules', true);
    this.cycles = new Cycles(temporal, config.cluster);
  }

  pass(): void {
    this.run('CycleNodeRequests', () => this.passRequests());
    this.run('Schedules', () => this.passSchedules());
    this.run('NodeGroups', async () => {
      for (const group of (await this.groups.view())?.all() ?? []) {
        if (this.reviewed.has(group)) continue;
        await reviewNodeGroup(this.groups, group);
        this.reviewed.add(group);
      }
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const collection of [
      this.groups,
      this.schedules,
      ...this.apis.flatMap(({ requests, children }) => [requests, children]),
    ]) {
      collection.close();
    }
    await this.cycles.close();
  }

  private async passRequests(): Promise<void> {
    const { config } = this.context;
    const listed = await Promise.all(this.apis.map((api) => this.list(api)));
    const withCyclops = listed.flat().flatMap(({ request }) => (isCyclops(request, config.cluster) ? request : []));
    for (const { api, request, existing } of this.closed ? [] : listed.flat()) {
      const job = `${titleOf(request)} (${request.apiVersion})`;
      // A copy of one of ours looks like Cyclops' own, and must still lose our finalizer.
      if (withCyclops.includes(request) && !request.metadata.deletionTimestamp) {
        this.logFault(job, 'Cyclops has it in progress, so it is left alone');
        continue;
      }
      const unchangedSince = this.firstSeen.get(request) ?? Date.now();
      this.firstSeen.set(request, unchangedSince);
      const showNodes = async (nodes: Parameters<typeof syncChildren>[3]) => {
        // They only show what happens, so failing to write them holds up nothing else.
        if (existing) await this.attempt(`Nodes of ${job}`, () => syncChildren(api.children, request, existing, nodes));
      };
      const pass = { config, requests: api.requests, cycles: this.cycles, withCyclops, unchangedSince, showNodes };
      this.run(job, () => reconcile(pass, request));
    }
  }

  private async passSchedules(): Promise<void> {
    const due = (await this.schedules.view())?.all().filter((each) => Date.now() >= (this.syncAt.get(each) ?? 0));
    for (const resource of this.closed ? [] : (due ?? [])) {
      this.run(`Schedule ${resource.metadata.name}`, async () => {
        const { schedules } = await this.cycles.connect();
        const schedule = await syncSchedule({ resources: this.schedules, schedules }, resource);
        const isNew = schedule && !schedule.lastCheck && !schedule.lastError && !schedule.paused;
        const passes = isNew ? 1 : PASSES_PER_SCHEDULE;
        this.syncAt.set(resource, Date.now() + passes * this.context.config.resourceSyncIntervalMs);
      });
    }
  }

  private async list(api: Api): Promise<{ api: Api; request: Request; existing?: Resource<NodeState>[] }[]> {
    const requests = (await api.requests.view())?.all() ?? [];
    const { apiVersion, absence } = api.requests;
    // Ours are optional, but these were asked for.
    if (apiVersion === CYCLOPS_API && absence) this.logFault(`CycleNodeRequests of ${apiVersion}`, absence);
    const children = requests.length > 0 ? await api.children.view() : undefined;
    return requests.map((request) => ({ api, request, existing: children?.at(request.metadata.uid) }));
  }

  /** Starts a job unless it is still running from an earlier pass: a slow request holds up no other. */
  private run(job: string, work: () => Promise<void>): void {
    if (this.busy.has(job)) return;
    this.busy.add(job);
    void this.attempt(job, work).finally(() => this.busy.delete(job));
  }

  private async attempt(job: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
      this.faults.delete(job);
    } catch (error) {
      if (!wasOvertaken(error) && !this.closed) this.logFault(job, reasonOf(error));
    }
  }

  /** Logs a fault once, and only if it lasts. */
  private logFault(job: string, fault: string): void {
    const last = this.faults.get(job);
    const times = last?.fault === fault ? last.times + 1 : 1;
    this.faults.set(job, { fault, times });
    if (times === 3) this.context.log.warn({ resource: job, error: fault }, 'Cannot serve a resource');
  }
}
