import {
  ScheduleAlreadyRunning,
  type ScheduleDescription,
  type ScheduleHandle,
  ScheduleNotFoundError,
  WorkflowFailedError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { formatDuration, MINUTE } from '../model/duration';
import { taskQueueOf } from '../model/ids';
import { type ScheduleOptions, toSchedule } from '../model/input';
import { attributed } from '../model/interventions';
import type { CheckReport, ScheduleSpec } from '../model/schedule';
import type { Attribution } from '../model/status';
import { reasonOf } from '../model/text';
import { runErrand } from './errand';
import { RefusedError } from './errors';
import type { Link } from './link';
import { requireCluster } from './settings';

const CHECK = 'checkFleet';
/** A check that cannot reach Kubernetes or AWS gives way to the next. */
const CHECK_TIMEOUT_MS = 10 * MINUTE;

export interface Schedule extends ScheduleSpec {
  id: string;
  every: string;
  paused: boolean;
  /** Who paused or resumed it last, and why. */
  note?: string;
  nextCheckAt?: string;
  /** The latest check that has ended. */
  lastCheck?: CheckReport;
  /** Set instead, if that check failed. */
  lastError?: string;
}

/** Temporal Schedules that look for drift and start cycles. Pausing or deleting one leaves its cycles running. */
export class Schedules {
  constructor(private readonly link: Link) {}

  /** What the schedule's check would do now. It changes nothing. */
  async preview(options: ScheduleOptions): Promise<CheckReport> {
    const { spec } = toSchedule(options);
    const summary = `Try out schedule ${spec.name}; changes nothing`;
    const input = { ...spec, dry: true };
    return runErrand(this.link, { type: CHECK, prefix: 'plan', subject: `schedule-${spec.name}`, summary, input });
  }

  /** Its first check runs at once. */
  async create(options: ScheduleOptions): Promise<{ id: string }> {
    const { spec, everyMs } = toSchedule(options);
    const cluster = requireCluster(this.link.settings);
    const id = this.idOf(spec.name);
    try {
      await this.link.call((client) =>
        client.schedule.create({
          scheduleId: id,
          spec: { intervals: [{ every: everyMs }] },
          policies: { overlap: 'SKIP', catchupWindow: MINUTE },
          state: { triggerImmediately: true },
          action: {
            type: 'startWorkflow',
            workflowType: CHECK,
            workflowId: `check/${cluster}/${spec.name}`,
            taskQueue: taskQueueOf(cluster),
            args: [spec],
            workflowExecutionTimeout: CHECK_TIMEOUT_MS,
            staticSummary: `Look for drift, for schedule ${spec.name}`,
          },
        }),
      );
    } catch (cause) {
      if (!(cause instanceof ScheduleAlreadyRunning)) throw cause;
      throw new RefusedError(`Schedule ${spec.name} exists already: delete it first, or choose another name`, {
        cause,
      });
    }
    return { id };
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
    const unlessDeleted = (error: unknown) => {
      if (error instanceof RefusedError) return [];
      throw error;
    };
    return (await Promise.all(names.sort().map((name) => this.get(name).catch(unlessDeleted)))).flat();
  }

  async get(name: string): Promise<Schedule> {
    const { scheduleId: id, spec, action, state, info } = await this.use(name, (handle) => handle.describe());
    return {
      ...(action.args?.[0] as ScheduleSpec),
      id,
      every: formatDuration(spec.intervals?.[0]?.every ?? 0),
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

  delete(name: string): Promise<void> {
    return this.use(name, (handle) => handle.delete());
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
      throw new RefusedError(`There is no schedule "${name}": noderoll schedule list shows what there is`, { cause });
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
