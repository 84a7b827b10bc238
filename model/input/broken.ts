import { z } from 'zod';
import { conditionsAfter, DEFAULT_POLICY, DEFAULT_WAIT_MS, type BrokenNodePolicy } from '../broken/policy';
import { parseDuration } from '../runtime/duration';
import { amount, duration, fields, flag, list, matching, oneOf } from './values';

const MOST_CONDITIONS = 50;

const conditionType = matching(/^[A-Za-z0-9]([-\w./]*[A-Za-z0-9])?$/, 'the type of a Node condition', 316);

/** YAML reads an unquoted True as a boolean. */
const conditionStatus = z.preprocess(
  (input) => (typeof input === 'boolean' ? String(input) : input),
  oneOf('True', 'False', 'Unknown'),
);

const condition = fields({
  type: conditionType.describe('As kubectl describe node prints it.'),
  status: conditionStatus.describe('The status that means a fault.'),
  after: duration('zero').optional().describe("How long it has to last. Default: unhealthy's after, or 10m."),
}).refine(({ type, status }) => type !== 'Ready' || status !== 'True', {
  path: ['status'],
  error: 'would make every healthy node count as broken; write False or Unknown',
});

const limit = (of: string, share: unknown) =>
  amount()
    .optional()
    .describe(`Nothing is replaced while more of ${of} look broken. Default: ${String(share)}, rounded up.`);

const tooMany = `names more than ${MOST_CONDITIONS} conditions`;

export const unhealthySchema = fields({
  after: duration('zero').optional().describe('How long any condition has to last. Default: 10m or 30m, by condition.'),
  conditions: list(condition)
    .max(MOST_CONDITIONS, tooMany)
    .optional()
    .describe('Further conditions that mean broken, and other waits for the default ones.'),
  ignoreConditions: list(conditionType)
    .max(MOST_CONDITIONS, tooMany)
    .optional()
    .describe('Types of default conditions that do not count.'),
  joinTimeout: duration().optional().describe('How long an instance gets to become a Ready Node. Default: 20m.'),
  maxInGroup: limit("the group's nodes", DEFAULT_POLICY.limits.group),
  maxInZone: limit("any one zone's nodes", DEFAULT_POLICY.limits.zone),
  maxInCluster: limit("the cluster's nodes", DEFAULT_POLICY.limits.cluster),
  pace: duration('zero')
    .optional()
    .describe('The least time between two replacements, and after a brake has lifted. Default: 5m.'),
  ignoreBrakes: flag.optional().describe('Goes on despite the brakes and the pace. No schedule does. Default: false.'),
});

export const keepInstanceFor = duration()
  .optional()
  .describe('Takes each instance out of its group, and terminates it only this much later. Default: at once.');

/** What a schedule says of broken nodes, for the NodeGroups that do not say it themselves. */
export const unhealthyScheduleFields = {
  replaceUnhealthy: flag.optional().describe('Replaces broken nodes too, at any time of day. Default: false.'),
  unhealthyAfter: unhealthySchema.out.shape.after,
  keepInstanceFor,
};

export function toBrokenNodePolicy(spec: z.output<typeof unhealthySchema> = {}): BrokenNodePolicy {
  const ms = (text: string | undefined) => (text === undefined ? undefined : parseDuration(text));
  const { limits, joinMs, paceMs } = DEFAULT_POLICY;
  const own = (spec.conditions ?? []).map(({ type, status, after }) => ({
    type,
    status,
    afterMs: ms(after ?? spec.after) ?? DEFAULT_WAIT_MS,
  }));
  const defaults = conditionsAfter(ms(spec.after)).filter(
    ({ type, status }) =>
      !spec.ignoreConditions?.includes(type) && !own.some((each) => each.type === type && each.status === status),
  );
  return {
    conditions: [...defaults, ...own],
    joinMs: ms(spec.joinTimeout) ?? joinMs,
    limits: {
      group: spec.maxInGroup ?? limits.group,
      zone: spec.maxInZone ?? limits.zone,
      cluster: spec.maxInCluster ?? limits.cluster,
    },
    paceMs: ms(spec.pace) ?? paceMs,
    ...(spec.ignoreBrakes && { ignoreBrakes: true }),
  };
}
