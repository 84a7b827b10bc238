import { once, type EventEmitter } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { Faults } from '../faults';
import { startScaler } from './autoscaling/scaler';
import { controlsOf } from './controls';
import { Gateway } from './gateway';
import { ACCOUNT, VPC_ID } from './names';
import type { Output } from './services';
import type { AwsCall, AwsControls, AwsEvents, AwsFaultKind, AwsOptions, AwsViews, ServiceName } from './types';
import { viewsOf } from './views';
import { createWorld } from './world';

export type * from './types';

export interface Aws extends AwsViews, AwsControls {
  endpoint: string;
  account: string;
  region: string;
  zones: string[];
  /** The one VPC, which holds every instance. */
  vpcId: string;
  faults: Faults<AwsCall, AwsFaultKind>;
  /** The calls that came over HTTP, in the order in which they were applied or refused. */
  calls: AwsCall[];
  events: EventEmitter<AwsEvents>;
  /** The same API in process, with the SDK's input and output. It meets no fault and is not logged. */
  call<Service extends ServiceName, Action extends string>(
    service: Service,
    action: Action,
    params?: object,
  ): Promise<Output<Service, Action>>;
  close(): Promise<void>;
}

/** Starts an empty AWS account on a free loopback port. */
export async function startAws(options: AwsOptions = {}): Promise<Aws> {
  // Idle connections stay open: closing one as a client reuses it would be a fault that no test asked for.
  const server = createServer({ keepAliveTimeout: 0 }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const world = createWorld(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, options);
  const gateway = new Gateway(world, options.callLog);
  server.on('request', (request, response) => void gateway.serve(request, response));
  startScaler(world);

  return {
    endpoint: world.endpoint,
    account: ACCOUNT,
    region: world.region,
    zones: [...world.zones],
    vpcId: VPC_ID,
    faults: gateway.faults,
    calls: gateway.calls,
    events: world.events,
    ...viewsOf(world),
    ...controlsOf(world),
    async call(service, action, params = {}) {
      const output = structuredClone(await gateway.apply(service, action, params, { accessKeyId: 'sandbox' }));
      // As between two requests, whatever the call has set in motion gets its turn before the next.
      await setImmediate();
      return output as never;
    },
    async close() {
      world.clock.stop();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
