import type { RuleState, Target } from '@aws-sdk/client-eventbridge';
import { matchesWildcard } from '../names';
import type { Tags } from '../tags';

export interface Rule {
  name: string;
  arn: string;
  description: string | undefined;
  /** JSON, as it was given. */
  pattern: string;
  state: RuleState;
  targets: Map<string, Target>;
  tags: Tags;
}

type Operator = (operand: unknown, value: unknown) => boolean;

function onText(test: (operand: string, value: string) => boolean): Operator {
  return (operand, value) => typeof value === 'string' && test(String(operand), value);
}

const OPERATORS: Record<string, Operator> = {
  prefix: onText((operand, value) => value.startsWith(operand)),
  suffix: onText((operand, value) => value.endsWith(operand)),
  wildcard: onText(matchesWildcard),
  'equals-ignore-case': onText((operand, value) => value.toLowerCase() === operand.toLowerCase()),
  exists: (operand, value) => operand === (value !== undefined),
  'anything-but': (operand, value) => value !== undefined && ![operand].flat().some((each) => accepts(each, value)),
};

/** A pattern has the shape of the event, with a list of acceptable values at each leaf. */
export function isPattern(pattern: unknown): boolean {
  if (!isRecord(pattern) || Object.keys(pattern).length === 0) return false;
  const isCondition = (condition: unknown) =>
    !isRecord(condition) || Object.keys(condition).every((name) => name in OPERATORS);
  return Object.entries(pattern).every(([field, part]) =>
    Array.isArray(part) ? part.length > 0 && part.every(field === '$or' ? isPattern : isCondition) : isPattern(part),
  );
}

/** Where the event has a list, one matching entry is enough. */
export function matches(pattern: unknown, event: unknown): boolean {
  if (Array.isArray(event)) return event.some((entry) => matches(pattern, entry));
  if (Array.isArray(pattern)) return pattern.some((condition) => accepts(condition, event));
  return Object.entries(pattern as object).every(([field, part]) =>
    field === '$or' && Array.isArray(part)
      ? part.some((alternative) => matches(alternative, event))
      : matches(part, isRecord(event) ? event[field] : undefined),
  );
}

function accepts(condition: unknown, value: unknown): boolean {
  if (!isRecord(condition)) return condition === value;
  return Object.entries(condition).every(([name, operand]) => OPERATORS[name]?.(operand, value));
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
