import type { GroupView } from '../aws';
import { isAlive } from './members';
import type { Allowances, Violation } from './types';

export function sizeViolations(start: GroupView, now: GroupView, allowances: Allowances): Violation[] {
  const { name } = start;
  const sizes: [what: string, actual: number, expected: number][] = [
    ['minimum', now.min, allowances.min?.[name] ?? start.min],
    ['maximum', now.max, allowances.max?.[name] ?? start.max],
    ['desired capacity', now.desired, allowances.desired?.[name] ?? start.desired],
    ['live instances', now.instances.filter(isAlive).length, allowances.live?.[name] ?? now.desired],
  ];
  return sizes
    .filter(([, actual, expected]) => actual !== expected)
    .map(([what, actual, expected]) => ({
      check: 'size',
      subject: name,
      message: `group ${name} has ${what} ${actual}, not ${expected}`,
    }));
}
