import { collectDefaultMetrics, Registry } from 'prom-client';
import { SECOND } from '../../model/runtime/duration';
import type { ServiceContext } from '../service';
import { countCalls } from './calls';
import { type MetricsSnapshot, takeMetricsSnapshot } from './snapshot';
import { counters } from './counters';
import { gaugesOf } from './gauges';
import { sdkMetrics } from './sdk';
import { type Health, withEndpoints } from './server';

/** Measures the worker and serves its metrics and probes, for as long as `work` runs. */
export async function withMetrics(context: ServiceContext, health: Health, work: () => Promise<void>): Promise<void> {
  const { config, clients } = context;
  if (config.metricsPort === undefined) return work();
  countCalls(clients);
  collectDefaultMetrics({ register: counters });

  // However many scrape, Temporal is asked once in a while.
  let latest: { snapshot: Promise<MetricsSnapshot>; at: number } | undefined;
  const scrape = async () => {
    if (!latest || Date.now() - latest.at > 5 * config.pollIntervalMs) {
      latest = { snapshot: takeMetricsSnapshot(context), at: Date.now() };
    }
    const gauges = gaugesOf(await latest.snapshot, health.unready === undefined, Date.now());
    return Registry.merge([gauges, counters, sdkMetrics.registry]).metrics();
  };
  const draining = setInterval(() => sdkMetrics.drain(), SECOND);
  await withEndpoints(context, { health, scrape }, work).finally(() => clearInterval(draining));
}
