import { type LogLevel, Runtime } from '@temporalio/worker';
import { type Logger, pino } from 'pino';
import type { Config } from './config';
import { sdkMetrics } from './metrics/sdk';

export type { Logger };

export const logRetry = (log: Logger) => (retry: object) => log.warn(retry, 'Retrying an AWS call');

/** JSON lines on standard output. Temporal's own messages go the same way, its routine ones at debug level. */
export function createLogger({ logLevel: level, metricsPort }: Config): Logger {
  const log = pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
  });
  const forward = (from: LogLevel, message: string, meta: Record<string, unknown> = {}) => {
    const { error, workflowId, activityType, attempt } = meta;
    const fields = {
      workflow: workflowId,
      instance: /\/(i-[0-9a-f]+)(\/|$)/.exec(String(workflowId))?.[1],
      activity: activityType,
      attempt,
      error: error instanceof Error ? error.message : error,
    };
    log[from === 'ERROR' ? 'error' : from === 'WARN' ? 'warn' : 'debug'](fields, message);
  };
  Runtime.install({
    logger: {
      log: forward,
      trace: () => undefined,
      debug: () => undefined,
      info: (message, meta) => forward('INFO', message, meta),
      warn: (message, meta) => forward('WARN', message, meta),
      error: (message, meta) => forward('ERROR', message, meta),
    },
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} },
      ...(metricsPort === undefined ? {} : { metrics: { buffer: sdkMetrics.buffer } }),
    },
  });
  return log;
}
