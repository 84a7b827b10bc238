import {
  Client,
  Connection,
  defaultGrpcRetryOptions,
  isGrpcServiceError,
  makeGrpcRetryInterceptor,
  NamespaceNotFoundError,
  ServiceError,
} from '@temporalio/client';
import { formatDuration } from '../../model/runtime/duration';
import { AccessError, SettingsError, TemporalUnreachableError } from '../errors';
import type { Settings } from '../settings';
import { CLIENT_INTERCEPTORS, LARGE_REPLIES } from '../temporal';

export const GRPC = {
  cancelled: 1,
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  permissionDenied: 7,
  resourceExhausted: 8,
  failedPrecondition: 9,
  unavailable: 14,
  unauthenticated: 16,
} as const;

interface GrpcStatus {
  code: number;
  details: string;
  metadata: { get(header: string): unknown[] };
}

/** The gRPC status behind an error, however the SDK has wrapped it. */
export function grpcStatusOf(error: unknown): GrpcStatus | undefined {
  if (isGrpcServiceError(error)) return error;
  return error instanceof Error ? grpcStatusOf(error.cause) : undefined;
}

/** A connection to Temporal on which no call waits for ever, and whose failures are the library's own errors. */
export class Link {
  private constructor(
    readonly settings: Settings,
    private readonly connection: Connection,
    private readonly client: Client,
  ) {}

  static async open(settings: Settings): Promise<Link> {
    const { namespace, identity } = settings;
    const connection = lazyConnection(settings);
    const client = new Client({ connection, namespace, identity, interceptors: CLIENT_INTERCEPTORS });
    const link = new Link(settings, connection, client);
    try {
      await link.check();
      return link;
    } catch (error) {
      await link.close();
      throw error;
    }
  }

  /** The same connection, for another cluster. */
  inCluster(cluster: string): Link {
    return new Link({ ...this.settings, cluster }, this.connection, this.client);
  }

  /** `work` should make one request, or a few quick ones: they share the time limit. */
  async call<T>(work: (client: Client) => Promise<T>, timeoutMs = this.settings.timeoutMs): Promise<T> {
    try {
      return await this.connection.withDeadline(Date.now() + timeoutMs, () => work(this.client));
    } catch (error) {
      throw this.translate(error, timeoutMs);
    }
  }

  /** Resolves once the workflow has closed, or `signal` has fired, or Temporal has failed to say. */
  async untilClosed(id: string, signal: AbortSignal): Promise<void> {
    const result = () => this.client.workflow.getHandle(id).result();
    await this.connection.withAbortSignal(signal, result).catch(() => undefined);
  }

  /** Throws unless Temporal answers. */
  async check(): Promise<void> {
    await this.call((client) => client.workflowService.getSystemInfo({}));
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private translate(cause: unknown, timeoutMs: number): unknown {
    const { address, namespace } = this.settings;
    const status = grpcStatusOf(cause);
    if (cause instanceof NamespaceNotFoundError || /^namespace .* not found/i.test(status?.details ?? '')) {
      return new AccessError(`Temporal at ${address} has no namespace "${namespace}"`, { cause });
    }
    switch (status?.code) {
      case GRPC.permissionDenied:
      case GRPC.unauthenticated:
        return new AccessError(`Temporal at ${address} refuses access to "${namespace}": ${status.details}`, { cause });
      case GRPC.deadlineExceeded:
      case GRPC.cancelled:
        return new TemporalUnreachableError(address, `no answer in ${formatDuration(timeoutMs)}`, { cause });
      case GRPC.unavailable:
      case GRPC.resourceExhausted: {
        // gRPC gives its own failures the same codes, but only an answer has headers or trailers.
        const answered = ['content-type', 'grpc-status-details-bin'].some((key) => status.metadata.get(key).length > 0);
        return new TemporalUnreachableError(address, withoutGrpcNoise(status.details), { cause, answered });
      }
      default:
        // The SDK's own message says only which call failed.
        return status && cause instanceof ServiceError
          ? new ServiceError(`${cause.message}: ${status.details}`, { cause })
          : cause;
    }
  }
}

/**
 * Temporal turns a call away at a rate limit, or while other queries of the same workflow are waiting. Nothing else is
 * tried again, so that a refused connection is reported at once, and by its cause.
 */
const retryWhileBusy = makeGrpcRetryInterceptor({
  ...defaultGrpcRetryOptions({ initialIntervalMs: () => 100, maxIntervalMs: () => 1000 }),
  retryableDecider: (attempt, { code }: GrpcStatus) => code === GRPC.resourceExhausted && attempt < 10,
});

function lazyConnection({ address, tls, apiKey }: Settings): Connection {
  try {
    return Connection.lazy({
      address,
      tls,
      apiKey,
      interceptors: [retryWhileBusy],
      channelArgs: { 'grpc.max_reconnect_backoff_ms': 2000, ...LARGE_REPLIES },
    });
  } catch (cause) {
    throw new SettingsError(`Temporal's address or TLS settings are unusable: ${(cause as Error).message}`, { cause });
  }
}

function withoutGrpcNoise(details: string): string {
  if (details.includes('ECONNREFUSED')) return 'connection refused';
  return details.replace(/^No connection established\. Last error: (Error: )?|\.? Resolution note:.*$/gs, '');
}
