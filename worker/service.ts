import type { Client } from '@temporalio/client';
import type { Clients } from '../activities/clients';
import type { Config } from './config';
import type { Logger } from './log';

/** What the worker gives the loops that it runs beside Temporal's. Each runs until `stop`, and outlives any outage. */
export interface ServiceContext {
  config: Config;
  clients: Clients;
  /** It connects on first use, so Temporal may be away. */
  temporal: Client;
  log: Logger;
  stop: AbortSignal;
}
