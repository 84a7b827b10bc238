import { type LogLevel, Runtime } from '@temporalio/worker';
import { type Logger, pino } from 'pino';

export type { Logger };

/** JSON lines on standard output. Temporal's own messages go the same way, its routine ones at debug level. */
export function createLogger(level: string): Logger {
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
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
  return log;
}
