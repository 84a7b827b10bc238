import type { Cluster } from '../kubernetes/cluster';
import type { EndpointSlice } from '../kubernetes/types';
import type { Allowances, EndpointReport, Violation } from './types';

/** On a Service that must never be without a ready endpoint. Kubernetes copies a Service's labels to its slices. */
export const STAYS_UP_LABEL = 'sandbox.test/stays-up';
const SERVICE_LABEL = 'kubernetes.io/service-name';

type Endpoint = NonNullable<EndpointSlice['endpoints']>[number];

interface Service extends EndpointReport {
  staysUp: boolean;
  downSince?: number;
  /** The UIDs of the pods that are ready. */
  ready: (string | undefined)[];
  /** It has lost its last ready pod otherwise than by that pod's failing where it stood. */
  wasEmptied?: boolean;
}

/** Follows the EndpointSlices of the Services that have a ready endpoint at the start, as kube-proxy would. */
export class EndpointWatch {
  private readonly services = new Map<string, Service>();

  constructor(
    private readonly cluster: Cluster,
    inScope: (slice: EndpointSlice) => boolean,
  ) {
    for (const slice of cluster.endpointSlices.all().filter(inScope)) {
      const ready = readyAmong(this.endpointsOf(serviceOf(slice)));
      const staysUp = slice.metadata.labels?.[STAYS_UP_LABEL] === 'true';
      if (ready.length > 0) this.services.set(serviceOf(slice), { lowest: ready.length, downMs: 0, staysUp, ready });
    }
  }

  sliceChanged(slice: EndpointSlice): void {
    const service = this.services.get(serviceOf(slice));
    if (!service) return;
    const endpoints = this.endpointsOf(serviceOf(slice));
    const ready = readyAmong(endpoints);
    const hasFailed = endpoints.some(
      (each) => service.ready.includes(each.targetRef?.uid) && !each.conditions.terminating,
    );
    service.wasEmptied ||= ready.length === 0 && service.ready.length > 0 && !hasFailed;
    service.ready = ready;
    service.lowest = Math.min(service.lowest, ready.length);
    service.downMs = downMsOf(service);
    service.downSince = ready.length === 0 ? Date.now() : undefined;
  }

  report(): Record<string, EndpointReport> {
    const entries = [...this.services].map(
      ([key, each]) => [key, { lowest: each.lowest, downMs: downMsOf(each) }] as const,
    );
    return Object.fromEntries(entries);
  }

  violations({ servicesDown = [], podsCrash }: Allowances): Violation[] {
    return [...this.services]
      .filter(([, { staysUp, lowest, wasEmptied }]) => staysUp && (podsCrash ? wasEmptied : lowest === 0))
      .filter(([key]) => !servicesDown.some((name) => key === name || key.endsWith(`/${name}`)))
      .map(([subject, service]) => ({
        check: 'endpoints',
        subject,
        message: `Service ${subject} had no ready endpoint for ${downMsOf(service)} ms`,
      }));
  }

  private endpointsOf(service: string): Endpoint[] {
    const slices = this.cluster.endpointSlices.all().filter((slice) => serviceOf(slice) === service);
    return slices.flatMap(({ endpoints }) => endpoints ?? []);
  }
}

const readyAmong = (endpoints: Endpoint[]) =>
  endpoints.filter(({ conditions }) => conditions.ready).map(({ targetRef }) => targetRef?.uid);

const serviceOf = ({ metadata }: EndpointSlice) =>
  `${metadata.namespace ?? ''}/${metadata.labels?.[SERVICE_LABEL] ?? ''}`;

const downMsOf = ({ downMs, downSince }: Service) => downMs + (downSince === undefined ? 0 : Date.now() - downSince);
