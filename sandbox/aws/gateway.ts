import { appendFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { Faults } from '../faults';
import { AwsError } from './errors';
import { History } from './history';
import { isAllowed } from './policies';
import { denied, serverError, throttled } from './refusals';
import { invoke } from './services';
import type { AwsCall, AwsFaultKind, ServiceName } from './types';
import { encodeError, encodeOutput, type Reply } from './wire/reply';
import { decodeRequest } from './wire/request';
import type { Caller, World } from './world';

/** The way from a request to its action and back, past the faults, the policies and the log. */
export class Gateway {
  readonly faults = new Faults<AwsCall, AwsFaultKind>();
  readonly calls: AwsCall[] = [];
  private readonly history: History;

  constructor(
    private readonly world: World,
    private readonly callLog: string | undefined,
  ) {
    this.history = new History(world);
    world.clock.every(100, () => {
      if (this.faults.expects('stale-read')) this.history.record();
    });
  }

  async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const client = new AbortController();
    response.once('close', () => client.abort());
    let reply: Reply | undefined;
    try {
      reply = await this.answer(decodeRequest(request, await text(request)), client.signal);
    } catch (error) {
      const service = request.headers['x-amz-target'] ? 'events' : 'sts';
      reply = encodeError(service, asAwsError(service, error));
    }
    if (reply) response.writeHead(reply.status, reply.headers).end(reply.body);
    else response.destroy();
  }

  /** Runs an action, with no fault and no record. */
  apply(service: ServiceName, action: string, params: object, caller: Caller): Promise<object> {
    if (isEventuallyConsistent(service) && !isRead(action)) this.history.record();
    return invoke(this.world, service, action, params, caller);
  }

  /** Undefined means that the connection is to be destroyed. */
  private async answer(call: AwsCall, signal: AbortSignal): Promise<Reply | undefined> {
    if (await this.faults.pass(call, 'before')) {
      // A test may kill the client and release the call in one breath, before the closed socket has been noticed.
      await this.world.clock.sleep(20);
      if (signal.aborted) return undefined;
    }
    const canBeStale = isEventuallyConsistent(call.service) && isRead(call.action);
    const fault = this.faults.strike(call, (kind) => kind !== 'stale-read' || canBeStale);
    let reply: Reply;
    try {
      reply = encodeOutput(call, await this.attempt(call, fault, signal));
    } catch (error) {
      const refusal = asAwsError(call.service, error);
      call.error = refusal.code;
      reply = encodeError(call.service, refusal);
    }
    this.log(call);
    await this.faults.pass(call, 'after');
    return fault === 'lost-reply' ? undefined : reply;
  }

  private attempt(call: AwsCall, fault: AwsFaultKind | undefined, signal: AbortSignal): Promise<object> {
    const { service, action, params, accessKeyId } = call;
    if (fault === 'throttle') throw throttled(service);
    if (fault === 'server-error') throw serverError(service);
    if (fault === 'denied' || !isAllowed(this.world, call)) throw denied(call);
    if (fault === 'stale-read') return invoke(this.history.past(), service, action, params, { accessKeyId });
    return this.apply(service, action, params, { accessKeyId, signal });
  }

  private log(call: AwsCall): void {
    this.calls.push(call);
    const { time, service, action, params, error } = call;
    if (this.callLog) appendFileSync(this.callLog, `${JSON.stringify({ time, service, action, params, error })}\n`);
  }
}

function isEventuallyConsistent(service: ServiceName): boolean {
  return service === 'autoscaling' || service === 'ec2';
}

function isRead(action: string): boolean {
  return action.startsWith('Describe');
}

function asAwsError(service: ServiceName, error: unknown): AwsError {
  return error instanceof AwsError ? error : serverError(service, `The simulator failed: ${String(error)}`);
}
