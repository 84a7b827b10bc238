import { once, type EventEmitter } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { Faults } from '../faults';
import { startScaler } from './autoscaling/scaler';
import { startBalancers } from './balancers/balancer';
import { controlsOf } from './controls';
import { Gateway } from './gateway';
import { ACCOUNT_ID, VPC_ID } from './names';
import type { Output } from './services';
import { SPEEDUP } from './timings';
import type { AwsCall, AwsControls, AwsEvents, AwsFaultKind, AwsOptions, AwsViews, ServiceName } from './types';
import { viewsOf } from './views';
import { createAccount } from './account';

export { drawSwitches, SWITCHES, type Switches } from './switches';
export { longest, PROFILES, SPEEDUP, timingsOf, type Delay, type Profile, type Timings } from './timings';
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
  const account = createAccount(`http://127.0.0.1:${(server.address() as AddressInfo).port}`, options);
  const gateway = new Gateway(account, options.callLog);
  if (options.profile === 'slow') gateway.rateLimits.speedup = SPEEDUP;
  server.on('request', (request, response) => void gateway.serve(request, response));
  startScaler(account);
  startBalancers(account);

  return {
    endpoint: account.endpoint,
    account: ACCOUNT_ID,
    region: account.region,
    zones: [...account.zones],
    vpcId: VPC_ID,
    faults: gateway.faults,
    calls: gateway.calls,
    events: account.events,
    ...viewsOf(account),
    ...controlsOf(account, gateway),
    async call(service, action, params = {}) {
      const output = structuredClone(await gateway.apply(service, action, params, { accessKeyId: 'sandbox' }));
      // As between two requests, whatever the call has set in motion gets its turn before the next.
      await setImmediate();
      return output as never;
    },
    async close() {
      account.clock.stop();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
