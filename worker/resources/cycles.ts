import { type Client, WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { Noderoll } from '../../client';
import { WORKFLOW_TYPES } from '../../client/status/list';
import { MINUTE, SECOND } from '../../model/runtime/duration';
import { cycleId, taskQueueOf } from '../../model/runtime/ids';
import { parseStored, withOverrides } from '../../model/input';
import type { CycleStatus } from '../../model/status/status';
import { escapeMarkdown } from '../../model/runtime/text';
import * as messages from '../../workflows/messages';
import { isDeleted, PAUSED, type Request, titleOf, wantsPause } from './request';

const TIMEOUT_MS = 10 * SECOND;
/** Where Kubernetes' own workloads say why they were changed. */
const CHANGE_CAUSE = 'kubernetes.io/change-cause';

/** Who started the latest workflow of an id. */
type Found =
  | { starter: 'this request'; status(): Promise<CycleStatus> }
  | { starter: 'nobody' | 'another request' | 'somebody else' };

/** The Temporal side of requests. */
export class Cycles {
  private library?: Promise<Noderoll>;
  /** The last answer of each running cycle, and the point in its history at which it was asked. */
  private readonly answers = new Map<string, { point: string; askedAt: number; status: CycleStatus }>();

  constructor(
    private readonly temporal: Client,
    private readonly cluster: string,
  ) {}

  async find(id: string, request: Request): Promise<Found> {
    try {
      const { memo, runId, historyLength } = await this.call(() => this.temporal.workflow.getHandle(id).describe());
      if (memo?.request === undefined) return { starter: 'somebody else' };
      if (memo.request !== request.metadata.uid) return { starter: 'another request' };
      return { starter: 'this request', status: () => this.status(id, `${runId}/${historyLength}`) };
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return { starter: 'nobody' };
      throw error;
    }
  }

  /**
   * Temporal refuses an id that it has seen, running or closed, which makes this happen once. A request that is deleted
   * first uses its id up on a cycle that starts with an abort, so that no slower worker can start it afterwards.
   */
  async start(id: string, request: Request): Promise<void> {
    const options = {
      workflowId: id,
      taskQueue: taskQueueOf(this.cluster),
      workflowIdReusePolicy: 'REJECT_DUPLICATE' as const,
      memo: {
        request: request.metadata.uid,
        startedBy: { by: titleOf(request), reason: request.metadata.annotations?.[CHANGE_CAUSE]?.slice(0, 300) },
      },
      staticSummary: escapeMarkdown(titleOf(request)),
    };
    const { workflow } = this.temporal;
    try {
      if (isDeleted(request)) {
        const aborted = { args: [null], signal: messages.abort.name, signalArgs: [deletionOf(request)] };
        await this.call(() => workflow.signalWithStart(WORKFLOW_TYPES.cycle, { ...options, ...aborted }));
      } else {
        const args = [withOverrides(parseStored(request), { name: id.slice(cycleId(this.cluster, '').length) })];
        await this.call(() => workflow.start(WORKFLOW_TYPES.cycle, { ...options, args }));
      }
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
  }

  async signal(id: string, request: Request, order: Order): Promise<void> {
    const why = order === 'abort' ? deletionOf(request) : { by: titleOf(request), reason: `annotation ${PAUSED}` };
    try {
      await this.call(() => this.temporal.workflow.getHandle(id).signal(messages[order], why));
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
  }

  /** The library, which is connected on first use. */
  connect(): Promise<Noderoll> {
    return (this.library ??= Noderoll.connect({ cluster: this.cluster, timeoutMs: TIMEOUT_MS }).catch(
      (error: unknown) => {
        this.library = undefined;
        throw error;
      },
    ));
  }

  async close(): Promise<void> {
    await (await this.library?.catch(() => undefined))?.close();
  }

  /** A cycle may wait for hours. While its history stands still, only its countdowns change, so it is seldom asked. */
  private async status(id: string, point: string): Promise<CycleStatus> {
    const last = this.answers.get(id);
    if (last?.point === point && Date.now() < last.askedAt + MINUTE) return last.status;
    const status = await (await this.connect()).status(id);
    if (status.kind !== 'cycle') throw new Error(`${id} is not a cycle`);
    for (const [each, { askedAt }] of this.answers) if (Date.now() > askedAt + MINUTE) this.answers.delete(each);
    this.answers.set(id, { point, askedAt: Date.now(), status });
    return status;
  }

  private call<T>(work: () => Promise<T>): Promise<T> {
    return this.temporal.withDeadline(Date.now() + TIMEOUT_MS, work);
  }
}

type Order = 'pause' | 'resume' | 'abort';

const deletionOf = (request: Request) => ({ by: titleOf(request), reason: 'it was deleted' });

/**
 * What the request asks of its cycle and has not yet told it. Only a change of the annotation is passed on, so that it
 * neither undoes `noderoll pause` nor approves a canary by being absent.
 */
export function orderFor(request: Request, { interventions }: CycleStatus): Order | undefined {
  const last = interventions.findLast(({ by }) => by === titleOf(request))?.action ?? 'resume';
  const wanted = isDeleted(request) ? 'abort' : wantsPause(request) ? 'pause' : 'resume';
  return wanted === last ? undefined : wanted;
}
