import { appendFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { Faults } from '../faults';
import { type Account, type Caller, delayOf, groupNameOf } from './account';
import { checkDependentPermissions } from './dependent-permissions';
import { findMachines } from './ec2/instance-actions';
import { AwsError } from './errors';
import { isAllowed } from './policies';
import { RateLimits } from './rate-limits';
import { isEventuallyConsistent, isRead, ReadLag } from './read-lag';
import { denied, expired, serverError, throttled } from './refusals';
import { invoke } from './services';
import type { AwsCall, AwsFaultKind, ServiceName } from './types';
import { encodeError, encodeOutput, type Reply } from './wire/reply';
import { decodeRequest } from './wire/request';

/** The way from a request to its action and back, past the faults, the policies and the log. */
export class Gateway {
  readonly faults = new Faults<AwsCall, AwsFaultKind>();
  readonly calls: AwsCall[] = [];
  readonly rateLimits = new RateLimits();
  readonly lag: ReadLag;

  constructor(
    private readonly account: Account,
    private readonly callLog: string | undefined,
  ) {
    this.lag = new ReadLag(account, () => this.faults.expects('stale-read'));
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
    if (isEventuallyConsistent(service) && !isRead(action)) this.lag.beforeWrite();
    return invoke(this.account, service, action, params, caller);
  }

  /** Undefined means that the connection is to be destroyed. */
  private async answer(call: AwsCall, signal: AbortSignal): Promise<Reply | undefined> {
    await this.travel(call);
    if (await this.faults.pass(call, 'before')) {
      // A test may kill the client and release the call in one breath, before the closed socket has been noticed.
      await this.account.clock.sleep(20);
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
    await this.travel(call);
    return fault === 'lost-reply' ? undefined : reply;
  }

  private attempt(call: AwsCall, fault: AwsFaultKind | undefined, signal: AbortSignal): Promise<object> {
    const { service, action, params, accessKeyId } = call;
    this.admit(call, fault);
    if (isEventuallyConsistent(service) && isRead(action))
      return invoke(this.lag.seenBy(call, fault === 'stale-read'), service, action, params, { accessKeyId });
    // EC2 may not know a new instance yet when it is asked to change it, either.
    const instances = service === 'ec2' ? instanceIdsIn(params) : [];
    if (instances.length > 0) findMachines(this.lag.seenBy(call, false), instances);
    return this.apply(service, action, params, { accessKeyId, signal });
  }

  /** Throws if the call is refused before it reaches its action. */
  private admit(call: AwsCall, fault: AwsFaultKind | undefined): void {
    const { account } = this;
    const { service } = call;
    const group = groupNameOf(account, call);
    if (fault === 'throttle' || !this.rateLimits.admits(call))
      throw throttled(service, account.switches.get('throttlingCode', group));
    if (fault === 'server-error') throw serverError(service);
    if (fault === 'expired') throw expired(service, account.switches.get('expiredCodeOfEc2', group));
    if (fault === 'contention') throw new AwsError('ResourceContention', 'The resource has a pending update.', 500);
    if (fault === 'call-in-progress')
      throw new AwsError('IdempotentCallInProgress', 'Another request with this client token is in progress.', 500);
    if (fault === 'denied' || !isAllowed(account, call)) throw denied(call);
    checkDependentPermissions(account, call);
  }

  private async travel(call: AwsCall): Promise<void> {
    const ms = delayOf(this.account, 'latencyMs', groupNameOf(this.account, call));
    if (ms > 0) await this.account.clock.sleep(ms);
  }

  private log(call: AwsCall): void {
    this.calls.push(call);
    const { time, service, action, params, error } = call;
    if (this.callLog) appendFileSync(this.callLog, `${JSON.stringify({ time, service, action, params, error })}\n`);
  }
}

function instanceIdsIn({ InstanceIds, Resources }: { InstanceIds?: string[]; Resources?: string[] }): string[] {
  return (InstanceIds ?? Resources ?? []).filter((id) => id.startsWith('i-'));
}

function asAwsError(service: ServiceName, error: unknown): AwsError {
  return error instanceof AwsError ? error : serverError(service, `The simulator failed: ${String(error)}`);
}
