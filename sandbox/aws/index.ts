import type { EventEmitter } from 'node:events';
import type { Faults } from '../faults.js';
import type { AwsCall, AwsControls, AwsEvents, AwsFaultKind, AwsOptions, AwsViews, ServiceName } from './types.js';

export type * from './types.js';

export interface Aws extends AwsViews, AwsControls {
  endpoint: string;
  region: string;
  zones: string[];
  faults: Faults<AwsCall, AwsFaultKind>;
  calls: AwsCall[];
  events: EventEmitter<AwsEvents>;
  /** The same API in process, with the SDK's input and output. It meets no fault and is not logged. */
  call(service: ServiceName, action: string, params: object): Promise<Record<string, unknown>>;
  close(): Promise<void>;
}

export declare function startAws(options?: AwsOptions): Promise<Aws>;
