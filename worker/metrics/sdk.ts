import type { Metric, MetricTags } from '@temporalio/common';
import { MetricsBuffer } from '@temporalio/worker';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';

/** prom-client has to be told a metric's labels beforehand, and the SDK does not say. These are those that it uses. */
const LABELS = [
  ...['namespace', 'task_queue', 'workflow_type', 'activity_type', 'worker_type', 'poller_type'],
  ...['operation', 'status_code', 'failure_reason'],
];
const BUCKETS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 60, 600, 3600];

type Recorder = (labels: Record<string, string>, value: number) => void;

/** The Temporal SDK's own metrics, carried over so that one port serves everything. Durations are in seconds. */
class SdkMetrics {
  readonly buffer = new MetricsBuffer({ maxBufferSize: 100_000, useSecondsForDurations: true });
  readonly registry = new Registry();
  private readonly recorders = new Map<string, Recorder>();

  /** Call it often: a full buffer drops what comes. */
  drain(): void {
    for (const { metric, value, attributes } of this.buffer.retrieveUpdates()) {
      const record = this.recorders.get(metric.name) ?? this.recorderFor(metric);
      this.recorders.set(metric.name, record);
      record(known(attributes), value);
    }
  }

  private recorderFor({ name, description, kind }: Metric): Recorder {
    const options = { name, help: description || name, labelNames: LABELS, registers: [this.registry] };
    if (kind === 'histogram') {
      const histogram = new Histogram({ ...options, buckets: BUCKETS });
      return (labels, value) => histogram.observe(labels, value);
    }
    if (kind === 'counter') {
      const counter = new Counter(options);
      return (labels, value) => counter.inc(labels, value);
    }
    const gauge = new Gauge(options);
    return (labels, value) => (kind === 'gauge' ? gauge.set(labels, value) : gauge.inc(labels, value));
  }
}

const known = (tags: MetricTags) =>
  Object.fromEntries(LABELS.flatMap((label) => (label in tags ? [[label, String(tags[label])]] : [])));

export const sdkMetrics = new SdkMetrics();
