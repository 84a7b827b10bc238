import { z } from 'zod';
import { formatDuration } from '../runtime/duration';
import { unique } from '../runtime/lists';
import { count, some, truncate } from '../runtime/text';
import { cannotTell, type Outcome } from './readings';

// What the answers of Prometheus, Alertmanager and CloudWatch come to.

const labels = z.record(z.string(), z.string());
const sample = z.tuple([z.number(), z.string()]);

const queryAnswer = z.object({
  status: z.literal('success'),
  warnings: z.array(z.string()).nullish(),
  /** VictoriaMetrics' way to say so. */
  isPartial: z.boolean().optional(),
  data: z.discriminatedUnion('resultType', [
    z.object({ resultType: z.literal('scalar'), result: sample }),
    z.object({
      resultType: z.literal('vector'),
      result: z.array(z.object({ metric: labels, value: sample.optional() })).nullable(),
    }),
    z.object({ resultType: z.enum(['matrix', 'string']) }),
  ]),
});

export function judgeQuery(answer: unknown, limits: { min?: number; max?: number }): Outcome {
  const { data: parsed } = queryAnswer.safeParse(answer);
  if (!parsed) return cannotTell('the answer is not that of a Prometheus query');
  const { data, warnings, isPartial } = parsed;
  if (isPartial || warnings?.length) return cannotTell(`the answer may be partial: ${warnings?.[0] ?? 'it says so'}`);
  if (data.resultType === 'scalar') return judgeSeries([{ metric: {}, value: data.result }], limits);
  if (data.resultType === 'vector') return judgeSeries(data.result ?? [], limits);
  return cannotTell(`the query gives a ${data.resultType}; make it give one number for each series`);
}

interface Series {
  metric: Record<string, string>;
  value?: [number, string];
}

function judgeSeries(series: Series[], { min = -Infinity, max = Infinity }): Outcome {
  if (series.some(({ value }) => !value)) {
    return cannotTell('the query gives a histogram; use histogram_quantile or histogram_fraction');
  }
  const all = series.map(({ metric, value: [, text] = [0, ''] }) => {
    const value = parseFloat(text.replace('Inf', 'Infinity'));
    const number = Number.isFinite(value) ? String(Number(value.toPrecision(6))) : truncate(text, 20);
    return { value, shown: number + describeLabels(metric) };
  });
  const excess = ({ value }: { value: number }) => Math.max(min - value, value - max);
  const furthest = (among: typeof all) => among.toSorted((a, b) => excess(b) - excess(a))[0];

  const outside = all.filter(({ value }) => value < min || value > max);
  const worst = furthest(outside);
  if (worst) {
    const limit = worst.value > max ? `above the maximum of ${max}` : `below the minimum of ${min}`;
    const share = all.length > 1 ? ` (${outside.length} of ${all.length} series are out of bounds)` : '';
    const value = Number.isFinite(worst.value) ? worst.value : undefined;
    return { verdict: 'fail', detail: `${worst.shown} is ${limit}${share}`, value };
  }
  const infinite = all.find(({ value }) => Math.abs(value) === Infinity);
  if (infinite) return cannotTell(`the query gives ${infinite.shown}`);
  const [nearest, unknown] = [furthest(all), all.find(({ value }) => Number.isNaN(value))];
  if (!nearest || unknown) return { verdict: 'no-data', detail: `the query gives ${unknown?.shown ?? 'no data'}` };
  const bounds = [min > -Infinity ? `at least ${min}` : [], max < Infinity ? `at most ${max}` : []].flat();
  const others = all.length > 1 ? `, like all ${all.length} series` : '';
  return { verdict: 'pass', detail: `${nearest.shown} is ${bounds.join(' and ')}${others}`, value: nearest.value };
}

function describeLabels(metric: Record<string, string>): string {
  const pairs = Object.entries(metric).flatMap(([name, value]) =>
    name === '__name__' ? [] : `${name}=${JSON.stringify(value)}`,
  );
  return pairs.length > 0 ? ` for {${truncate(pairs.join(', '), 120)}}` : '';
}

const alertsAnswer = z.array(z.object({ labels }));
/** `uptime` is when it started. Amazon's does not say. */
const statusAnswer = z.object({ uptime: z.iso.datetime({ offset: true }).nullable() });

/** Alertmanager keeps alerts in memory only. After a restart it has none until Prometheus sends them again. */
export function judgeAlerts(answers: { alerts: unknown; status: unknown }, warmUpMs: number, now: number): Outcome {
  const [alerts, status] = [alertsAnswer.safeParse(answers.alerts).data, statusAnswer.safeParse(answers.status).data];
  if (!alerts || !status) return cannotTell('the answer is not that of an Alertmanager');
  if (alerts.length > 0) {
    const names = unique(alerts.map((alert) => alert.labels.alertname ?? 'one without a name'));
    return { verdict: 'fail', detail: `${count(alerts.length, 'alert')} firing: ${some(names)}` };
  }
  const isWarm = status.uptime === null || now - Date.parse(status.uptime) >= warmUpMs;
  if (isWarm) return { verdict: 'pass', detail: 'no matching alert is firing' };
  return cannotTell(`Alertmanager started less than ${formatDuration(warmUpMs)} ago, and may not have its alerts yet`);
}

export interface Alarm {
  name: string;
  state?: string;
  reason?: string;
}

export function judgeAlarms(wanted: string[], found: Alarm[]): Outcome {
  const firing = found.filter(({ state }) => state === 'ALARM');
  const namesOf = (alarms: Alarm[]) => some(alarms.map(({ name }) => name));
  if (firing[0]) {
    const why = firing.length === 1 && firing[0].reason ? `: ${firing[0].reason}` : '';
    return { verdict: 'fail', detail: `${namesOf(firing)} in ALARM${why}` };
  }
  const missing = wanted.filter((name) => !found.some((alarm) => alarm.name === name));
  if (missing.length > 0) return cannotTell(`the worker's account and region have no alarm named ${some(missing)}`);
  const empty = found.filter(({ state }) => state !== 'OK');
  if (empty.length > 0) return { verdict: 'no-data', detail: `${namesOf(empty)} in INSUFFICIENT_DATA` };
  return { verdict: 'pass', detail: `${namesOf(found)} OK` };
}
