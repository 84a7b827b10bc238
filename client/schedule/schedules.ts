import {
  ScheduleAlreadyRunning,
  type ScheduleDescription,
  type ScheduleHandle,
  ScheduleNotFoundError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { formatDuration, MINUTE } from '../../model/runtime/duration';
import { taskQueueOf } from '../../model/runtime/ids';
import { InputError, type ScheduleManifest, type ScheduleOptions, toSchedule } from '../../model/input';
import type { CheckedSchedule } from '../../model/input/schedule';
import {
  changedFields,
  fromScheduleManifest,
  parseScheduleManifest,
  toScheduleManifest,
} from '../../model/input/schedule-manifest';
import { attributed } from '../../model/status/interventions';
import type { CheckReport, ScheduleSpec } from '../../model/schedule/schedule';
import { type StoredSchedule, toStoredSchedule, upgradeSchedule } from '../../model/schedule/stored';
import type { Attribution } from '../../model/status/status';
import { reasonOf } from '../../model/runtime/text';
import { runShortWorkflow } from '../runtime/short-workflow';
import { NoScheduleError, RefusedError } from '../errors';
import type { Link } from '../runtime/connection';
import { requireCluster } from '../settings';

const CHECK = 'checkFleet';
/** A check that cannot reach Kubernetes or AWS gives way to the next. */
const CHECK_TIMEOUT_MS = 10 * MINUTE;

export interface Schedule extends ScheduleSpec {
  id: string;
  every: string;
  /** The same settings, in the form that `apply` takes. */
  manifest: ScheduleManifest;
  /** Set if a Schedule resource owns it. */
  owner?: Owner;
  paused: boolean;
  /** Who paused or resumed it last, and why. */
  note?: string;
  nextCheckAt?: string;
  /** The latest check that has ended. */
  lastCheck?: CheckReport;
  /** Set instead, if that check failed. */
  lastError?: string;
}

/** A Schedule resource, and the generation of its spec that was applied. */
interface Owner {
  uid: string;
  generation: number;
}

export interface ApplyOptions {
  /** Only say what would happen. Default: false. */
  dryRun?: boolean;
  /** For the worker: the resource that the manifest is, which takes the schedule over. */
  owner?: Owner;
}

export interface Applied {
  name: string;
  id: string;
  outcome: 'created' | 'configured' | 'unchanged';
  /** The fields of the spec that differed. */
  changed: string[];
  paused: boolean;
}

/** Temporal Schedules that look for drift and start cycles. Pausing or deleting one leaves its cycles running. */
export class Schedules {
  constructor(private readonly link: Link) {}

  /** What the schedule's check would do now. It changes nothing. */
  async preview(schedule: ScheduleOptions | ScheduleManifest): Promise<CheckReport> {
    const { spec } = 'kind' in schedule ? this.read(schedule) : toSchedule(schedule);
    const summary = `Try out schedule ${spec.name}; changes nothing`;
    const input = toStoredSchedule({ ...spec, dry: true });
    return runShortWorkflow(this.link, {
      type: CHECK,
      prefix: 'plan',
      subject: `schedule-${spec.name}`,
      summary,
      input,
    });
  }

  /** Its first check runs at once. */
  async create(options: ScheduleOptions): Promise<{ id: string }> {
    const schedule = toSchedule(options);
    const { name } = schedule.spec;
    if (await this.add(schedule)) return { id: this.idOf(name) };
    const mend = 'change it with noderoll schedule apply, delete it first, or choose another name';
    throw new RefusedError(`Schedule ${name} exists already: ${mend}`);
  }

  /**
   * Creates the schedule, or changes it to match. A change holds from the next check. It keeps a pause, the failure
   * counts and the cycles that are running.
   */
  async apply(manifest: ScheduleManifest, { dryRun, owner }: ApplyOptions = {}): Promise<Applied> {
    const wanted = this.read(manifest);
    const { name } = wanted.spec;
    const applied = { name, id: this.idOf(name), changed: [], paused: false };
    const found = await this.use(name, (handle) => handle.describe()).catch(unlessMissing);
    if (!found) {
      if (dryRun || (await this.add(wanted, owner))) return { ...applied, outcome: 'created' };
      // Somebody else has just made it.
      return this.apply(manifest, { owner });
    }
    const current = storedIn(found);
    if (current.owner && !owner) throw ownedError(name, 'Edit that, with kubectl or in Git');
    const changed = changedFields(current, wanted);
    const isBehind = current.owner?.uid === owner?.uid && (current.owner?.generation ?? 0) > (owner?.generation ?? 0);
    const { paused } = found.state;
    if (isBehind || (changed.length === 0 && current.owner?.uid === owner?.uid))
      return { ...applied, paused, outcome: 'unchanged' };
    if (!dryRun) {
      const definition = this.definitionOf(wanted, owner);
      await this.use(name, (handle) => handle.update(({ state }) => ({ ...definition, state })));
    }
    return { ...applied, changed, paused, outcome: 'configured' };
  }

  /** From Temporal's index, which can be a moment behind `create`. */
  async list(): Promise<Schedule[]> {
    const prefix = this.idOf('');
    const names: string[] = [];
    await this.link.call(async (client) => {
      for await (const { scheduleId } of client.schedule.list()) {
        if (scheduleId.startsWith(prefix)) names.push(scheduleId.slice(prefix.length));
      }
    });
    const found = await Promise.all(names.sort().map((name) => this.get(name).catch(unlessMissing)));
    return found.filter((each) => each !== undefined);
  }

  async get(name: string): Promise<Schedule> {
    const description = await this.use(name, (handle) => handle.describe());
    const { scheduleId: id, state, info } = description;
    const stored = storedIn(description);
    return {
      ...stored.spec,
      id,
      every: formatDuration(stored.everyMs),
      manifest: toScheduleManifest(stored),
      owner: stored.owner,
      paused: state.paused,
      note: state.note,
      nextCheckAt: state.paused ? undefined : info.nextActionTimes[0]?.toISOString(),
      ...(await this.lastCheckOf(info)),
    };
  }

  pause(name: string, who: Attribution = {}): Promise<void> {
    return this.use(name, (handle) => handle.pause(this.noteOf('Paused', who)));
  }

  resume(name: string, who: Attribution = {}): Promise<void> {
    return this.use(name, (handle) => handle.unpause(this.noteOf('Resumed', who)));
  }

  /** One that a resource owns would come back at once, so it is refused without `force`. */
  async delete(name: string, { force = false }: { force?: boolean } = {}): Promise<void> {
    if (!force && ownerOf(await this.use(name, (handle) => handle.describe()))) {
      throw ownedError(name, 'Delete that, or pause the schedule. If the resource is gone, add --force');
    }
    return this.use(name, (handle) => handle.delete());
  }

  private read(input: ScheduleManifest): CheckedSchedule {
    const manifest = parseScheduleManifest(input);
    const cluster = requireCluster(this.link.settings);
    if (manifest.clusterName && manifest.clusterName !== cluster) {
      const message = `Schedule ${manifest.metadata.name} is for cluster ${manifest.clusterName}, and this is ${cluster}`;
      throw new InputError([{ message }]);
    }
    return fromScheduleManifest(manifest);
  }

  /** Returns false if there is one of that name. */
  private async add(schedule: CheckedSchedule, owner?: Owner): Promise<boolean> {
    const options = { scheduleId: this.idOf(schedule.spec.name), state: { triggerImmediately: true } };
    try {
      await this.link.call((client) => client.schedule.create({ ...options, ...this.definitionOf(schedule, owner) }));
      return true;
    } catch (error) {
      if (error instanceof ScheduleAlreadyRunning) return false;
      throw error;
    }
  }

  private definitionOf({ spec, everyMs }: CheckedSchedule, owner?: Owner) {
    const cluster = requireCluster(this.link.settings);
    return {
      spec: { intervals: [{ every: everyMs }] },
      policies: { overlap: 'SKIP' as const, catchupWindow: MINUTE },
      action: {
        type: 'startWorkflow' as const,
        workflowType: CHECK,
        workflowId: `check/${cluster}/${spec.name}`,
        taskQueue: taskQueueOf(cluster),
        args: [toStoredSchedule(spec)],
        // A schedule's own memo cannot be changed, and its action's can.
        memo: owner && { owner },
        workflowExecutionTimeout: CHECK_TIMEOUT_MS,
        staticSummary: `Look for drift, for schedule ${spec.name}`,
      },
    };
  }

  private idOf(name: string): string {
    return `schedule/${requireCluster(this.link.settings)}/${name}`;
  }

  private noteOf(verb: string, { by = this.link.settings.identity, reason }: Attribution): string {
    return attributed(verb, { by, reason });
  }

  private async use<T>(name: string, work: (handle: ScheduleHandle) => Promise<T>): Promise<T> {
    const id = name.startsWith(this.idOf('')) ? name : this.idOf(name);
    try {
      return await this.link.call((client) => work(client.schedule.getHandle(id)));
    } catch (cause) {
      if (!(cause instanceof ScheduleNotFoundError)) throw cause;
      throw new NoScheduleError(`There is no schedule "${name}": noderoll schedule list shows what there is`, {
        cause,
      });
    }
  }

  private async lastCheckOf({ recentActions }: ScheduleDescription['info']): Promise<Partial<Schedule>> {
    for (const { action } of recentActions.slice(-2).reverse()) {
      const { workflowId, firstExecutionRunId } = action.workflow;
      try {
        const lastCheck = await this.link.call(async (client) => {
          const handle = client.workflow.getHandle<() => Promise<CheckReport>>(workflowId, firstExecutionRunId);
          return (await handle.describe()).closeTime && handle.result();
        });
        if (lastCheck) return { lastCheck };
      } catch (error) {
        if (error instanceof WorkflowFailedError) return { lastError: reasonOf(error.cause ?? error) };
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      }
    }
    return {};
  }
}

const ownerOf = ({ action }: ScheduleDescription) => action.memo?.owner as Owner | undefined;

function storedIn(description: ScheduleDescription): CheckedSchedule & { owner?: Owner } {
  const { spec, action } = description;
  const everyMs = spec.intervals?.[0]?.every ?? 0;
  return { spec: upgradeSchedule(action.args?.[0] as StoredSchedule), everyMs, owner: ownerOf(description) };
}

const ownedError = (name: string, mend: string) =>
  new RefusedError(`Schedule ${name} belongs to the resource schedules.noderoll.dev/${name}. ${mend}`);

function unlessMissing(error: unknown): undefined {
  if (!(error instanceof NoScheduleError)) throw error;
}
