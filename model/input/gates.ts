import { z } from 'zod';
import type { CycleRequest } from '../cycle/request';
import { BUILT_IN_GATE, GATE_FAILURE_ACTIONS, type GateProbe, type HealthGate } from '../gates/health';
import { placeholderFault } from '../gates/placeholders';
import { parseDuration, SECOND } from '../runtime/duration';
import { show } from './errors';
import { templateVersion } from './rollback';
import { amount, duration, expected, fields, flag, isBelow, list, matching, oneOf, text, whole } from './values';

const MOST_STEPS = 20;
const MOST_GATES = 20;
const MOST_MATCHERS = 20;
/** What CloudWatch takes in one call. */
const MOST_ALARMS = 100;
const LONGEST_QUERY = 4000;

export const shortName = matching(
  /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/,
  'a name of lower-case letters, digits and "-"',
  63,
);

// The value is never quoted: a likely mistake is an address, with credentials in it.
const source = text('the name of a source', (name) =>
  shortName.safeParse(name).success
    ? undefined
    : "must be the name of one of the worker's gate sources; addresses and credentials are settings of the worker",
)
  .optional()
  .describe("One of the worker's named sources. Default: the one that its URL setting gives.");

const limit = z
  .preprocess(
    (input) => (typeof input === 'string' && /^\s*[+-]?[\d.]+(e[+-]?\d+)?\s*$/i.test(input) ? Number(input) : input),
    z.number(expected('a number such as 0.01')),
  )
  .optional();

function expressionFault(expression: string): string | undefined {
  if (expression === '') return 'is empty; write it out';
  if (expression.length > LONGEST_QUERY) return `is too long; use at most ${LONGEST_QUERY} characters`;
  return placeholderFault(expression);
}

const MATCHER = /^[A-Za-z_]\w*\s*(=~|!~|!=|=)\s*("([^"\\]|\\.)*"|[^\s",=~]+)$/;
const matcher = text(
  'a matcher such as severity="page"',
  (value) =>
    expressionFault(value) ??
    (MATCHER.test(value) ? undefined : `must be one matcher, such as severity="page", not ${show(value)}`),
);

const prometheus = fields({
  query: text('a PromQL query', expressionFault).describe('Gives a number, or one for each series.'),
  min: limit.describe('A value below this is a bad reading.'),
  max: limit.describe('A value above this is a bad reading.'),
  source,
})
  .refine(({ min, max }) => (min ?? max) !== undefined, 'has no limit, so it could never fail; give min, max or both')
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, 'has min above max, so it could never pass; swap them');

const alertmanager = fields({
  match: list(matcher)
    .min(1, 'has no matcher; give at least one, such as severity="page"')
    .max(MOST_MATCHERS, `has more than ${MOST_MATCHERS} matchers; join some with =~`)
    .describe('A firing alert that matches all of these is a bad reading.'),
  source,
});

const cloudWatch = fields({
  alarms: list(matching(/^\P{Cc}+$/u, 'the name of an alarm', 255).meta({ pattern: undefined }))
    .min(1, 'names no alarm; name at least one')
    .max(MOST_ALARMS, `names more than ${MOST_ALARMS} alarms; use a composite alarm`)
    .describe('Any of these in the state ALARM is a bad reading.'),
});

const gate = fields({
  name: shortName.describe('Names the gate in the status, and for override.'),
  prometheus: prometheus.optional().describe('Holds a query to its limits.'),
  alertmanager: alertmanager.optional().describe('Looks for firing alerts.'),
  cloudWatch: cloudWatch.optional().describe('Looks at alarms.'),
  failAfter: whole(1, 1000).optional().describe('How many bad readings in a row fail the gate. Default: 1.'),
  noData: oneOf('Hold', 'Pass', 'Fail').optional().describe('What no data means. Default: Hold.'),
}).superRefine(({ name, prometheus, alertmanager, cloudWatch, noData }, context) => {
  const refuse = (message: string, ...path: string[]) => context.addIssue({ code: 'custom', path, message });
  if ([prometheus, alertmanager, cloudWatch].filter(Boolean).length !== 1) {
    refuse('needs exactly one of prometheus, alertmanager and cloudWatch');
  }
  if (name === BUILT_IN_GATE) refuse('is the name of the built-in gate; choose another', 'name');
  if (alertmanager && noData) refuse('has no meaning for Alertmanager, where no alert is a pass; remove it', 'noData');
});

const step = fields({
  nodes: amount().describe('How many nodes are replaced by the end of the step, in all.'),
  soak: duration('zero').optional().describe('How long the gates are then watched. Default: 0s.'),
  approve: flag.optional().describe('After the soak, waits for resume. Default: false.'),
});

export const healthGateFields = {
  steps: list(step)
    .min(1, 'has no step; give at least one, or leave it out')
    .max(MOST_STEPS, `has more than ${MOST_STEPS} steps; use fewer`)
    .superRefine((steps, context) => {
      for (const [at, { nodes }] of steps.entries()) {
        const further = steps.slice(0, at).find((earlier) => isBelow(nodes, earlier.nodes));
        const message = `is below the ${further?.nodes ?? ''} of an earlier step; a step counts all nodes so far, so raise it`;
        if (further) context.addIssue({ code: 'custom', path: [at, 'nodes'], message });
      }
    })
    .optional()
    .describe('How far the cycle goes before it soaks or waits for approval. The rest follow the last step.'),
  gates: list(gate)
    .max(MOST_GATES, `has more than ${MOST_GATES} gates; use fewer`)
    .superRefine((gates, context) => {
      for (const [at, { name }] of gates.entries()) {
        if (gates.findIndex((other) => other.name === name) === at) continue;
        context.addIssue({ code: 'custom', path: [at, 'name'], message: 'is that of an earlier gate; rename one' });
      }
    })
    .optional()
    .describe('What has to stay healthy, besides the new nodes and their pods.'),
  gateInterval: duration()
    .refine((value) => !isTooShort(parseDuration(value) ?? 0), 'must be at least 1s')
    .optional()
    .describe('How often the gates are read. Default: 30s.'),
  onGateFailure: oneOf(...GATE_FAILURE_ACTIONS)
    .optional()
    .describe('What a gate that fails does to the cycle. Default: Pause.'),
  rollbackTo: templateVersion
    .optional()
    .describe('The launch template version that a rollback goes back to. Default: the one that the old nodes ran.'),
};

const isTooShort = (ms: number) => ms > 0 && ms < SECOND;

export type StepSpec = z.output<typeof step>;
export type GateSpec = z.output<typeof gate>;
type GateSettings = z.output<z.ZodObject<typeof healthGateFields>> & { canary?: object };

/** The rules between these settings, each as a field and what is wrong with it. */
export function healthGateConflicts(settings: GateSettings): [field: string, message: string][] {
  const { canary, steps, gates } = settings;
  if (canary && steps) return [['canary', 'is a short way to write one step; make it the first of steps']];
  if (canary ?? steps ?? gates) return [];
  const message = 'has no meaning without gates; add a canary, steps or gates ([] is the built-in gate alone)';
  return (['gateInterval', 'onGateFailure'] as const).flatMap((field) => (settings[field] ? [[field, message]] : []));
}

export function healthGatesFrom({
  steps,
  gates,
  gateInterval,
  onGateFailure,
  rollbackTo,
}: GateSettings): Partial<CycleRequest> {
  return {
    ...(steps && { steps: steps.map(({ soak, ...rest }) => ({ ...rest, soakMs: parseDuration(soak ?? '') })) }),
    ...(gates && { gates: gates.map(healthGateOf) }),
    ...(gateInterval && { gateIntervalMs: parseDuration(gateInterval) }),
    ...(onGateFailure && { onGateFailure }),
    ...(rollbackTo && { rollbackTo }),
  };
}

function healthGateOf(spec: GateSpec): HealthGate {
  const { name, failAfter = 1, noData = 'Hold' } = spec;
  return { name, ...probeOf(spec), failAfter, ...(noData !== 'Hold' && { noData }) };
}

function probeOf({ prometheus, alertmanager, cloudWatch }: GateSpec): GateProbe {
  if (prometheus) return { kind: 'prometheus', ...prometheus };
  if (alertmanager) return { kind: 'alertmanager', ...alertmanager };
  return { kind: 'cloudWatch', alarms: cloudWatch?.alarms ?? [] };
}
