import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { CloudWatch } from '@aws-sdk/client-cloudwatch';
import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { isDenialCode, readDenial } from '../../../model/doctor/denials';
import { Superseded, throwIfSuperseded } from '../../runtime/attempts';
import { Refusal } from '../../runtime/refusal';
import { backoff, sleep, unlessAborted } from '../../runtime/time';
import { RateLimiter } from './limiter';

const ATTEMPTS = 5;
const LONGEST_QUEUE_MS = 5000;
/** Terminating a node and launching the next one takes about 15 calls, and a window's nodes tend to end together. */
const AUTO_SCALING_BURST = 40;

/** A repeat could apply these twice, or act on an old read. Their activities look before they try again. */
const SENT_ONCE =
  /^(SetDesiredCapacity|UpdateAutoScalingGroup|TerminateInstanceInAutoScalingGroup|(At|De)tachInstances)$/;
const READ = /^(Describe|Get|List)/;
const HEARTBEAT = 'RecordLifecycleActionHeartbeat';

const THROTTLED = /Throttl|RateExceeded|RequestLimitExceeded|TooManyRequests|ResourceContention/;
/** The instance is still launching, or on its way to Standby. It says nothing about how fast we may call. */
const BUSY = /ScalingActivityInProgress/;
/** Answered 4xx, but the next call has fresh credentials. */
const EXPIRED = /Expired|InvalidClientTokenId|RequestTimeout/;

export interface AwsOptions {
  /** Default: what the SDK finds, as in `AWS_REGION`. */
  region?: string;
  /** Calls a second to each service. */
  rate: number;
  onRetry?: (retry: { action: string; attempt: number; error: string }) => void;
}

export interface AwsClients {
  autoScaling: AutoScaling;
  cloudWatch: CloudWatch;
  ec2: EC2;
  elb: ElasticLoadBalancing;
  elbv2: ElasticLoadBalancingV2;
}

export function createAwsClients(options: AwsOptions): AwsClients {
  const config = {
    region: options.region,
    maxAttempts: 1,
    requestHandler: { connectionTimeout: 5000, requestTimeout: 20_000, throwOnRequestTimeout: true },
  };
  const clients = {
    autoScaling: new AutoScaling(config),
    cloudWatch: new CloudWatch(config),
    ec2: new EC2(config),
    elb: new ElasticLoadBalancing(config),
    elbv2: new ElasticLoadBalancingV2(config),
  };
  clients.autoScaling.middlewareStack.add(rateLimitMiddleware('autoscaling', options), { step: 'initialize' });
  clients.cloudWatch.middlewareStack.add(rateLimitMiddleware('cloudwatch', options), { step: 'initialize' });
  clients.ec2.middlewareStack.add(rateLimitMiddleware('ec2', options), { step: 'initialize' });
  clients.elb.middlewareStack.add(rateLimitMiddleware('elasticloadbalancing', options), { step: 'initialize' });
  clients.elbv2.middlewareStack.add(rateLimitMiddleware('elasticloadbalancing', options), { step: 'initialize' });
  // The last step before the wire, since signing may wait for credentials.
  const last = { step: 'deserialize', priority: 'low' } as const;
  clients.autoScaling.middlewareStack.add(supersededMiddleware, last);
  clients.ec2.middlewareStack.add(supersededMiddleware, last);
  clients.elb.middlewareStack.add(supersededMiddleware, last);
  clients.elbv2.middlewareStack.add(supersededMiddleware, last);
  return clients;
}

/** SDK middleware that drops the writes of an attempt from which another may have taken over. */
function supersededMiddleware<Args, Output>(next: (args: Args) => Promise<Output>, context: { commandName?: string }) {
  return async (args: Args): Promise<Output> => {
    if (!READ.test(context.commandName ?? '')) throwIfSuperseded();
    return next(args);
  };
}

/** SDK middleware that paces a service's calls, retries those that may be retried, and names a missing permission. */
export function rateLimitMiddleware(service: string, { rate, onRetry }: AwsOptions) {
  // Hooks expire, so heartbeats have a budget of their own. They also cannot use up that of the calls that end the hooks.
  const shared = new RateLimiter(rate, service === 'autoscaling' ? AUTO_SCALING_BURST : undefined);
  const heartbeats = new RateLimiter(rate);
  return <Args, Output>(next: (args: Args) => Promise<Output>, context: { commandName?: string }) =>
    async (args: Args): Promise<Output> => {
      const name = (context.commandName ?? '').replace(/Command$/, '');
      const action = `${service}:${name}`;
      const limiter = name === HEARTBEAT ? heartbeats : shared;
      // The SDK's own timeout ends with the headers, and would let an answer stall for ever.
      // A heartbeat that hangs must leave time for another: a hook's timeout can be as short as 30 s.
      const longestMs = name === HEARTBEAT ? 5000 : 30_000;
      for (let attempt = 1; ; attempt++) {
        if (!(await limiter.take(name, SENT_ONCE.test(name) ? LONGEST_QUEUE_MS : undefined))) {
          throw Object.assign(new Error(`${action} queued for so long that its read is out of date`), {
            name: 'Throttled',
          });
        }
        try {
          const output = await unlessAborted(next(args), AbortSignal.timeout(longestMs));
          limiter.succeeded();
          return output;
        } catch (error) {
          if (!(error instanceof Error) || error instanceof Superseded) throw error;
          if (isDenialCode(error.name)) {
            const { message, mend } = readDenial(action, error.message);
            throw new Refusal(`${message}. ${mend}.`, { cause: error });
          }
          // AWS has one budget for both, so the others make way for a throttled heartbeat.
          if (THROTTLED.test(error.name)) for (const each of new Set([limiter, shared])) each.throttled();
          if (isRejection(error) || SENT_ONCE.test(name) || attempt === ATTEMPTS) throw error;
          onRetry?.({ action, attempt, error: `${error.name}: ${error.message}` });
          await sleep(backoff(attempt, 200, 5000));
        }
      }
    };
}

/** AWS understood the call and turned it down, so it had no effect, and the same call would fail again. */
export function isRejection(error: unknown): error is Error & { $metadata: object } {
  if (!(error instanceof Error) || hadNoEffect(error) || EXPIRED.test(error.name)) return false;
  const status = (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode ?? 0;
  return status >= 400 && status < 500;
}

/** The call had no effect, and may succeed later. */
export const hadNoEffect = (error: unknown) =>
  error instanceof Error && (THROTTLED.test(error.name) || BUSY.test(error.name));
