import type { ScalingActivity } from './aws';

// What Auto Scaling's activities say. They are in English, and AWS promises nothing about their wording, so a caller
// that finds no match must take the safe side.

/** A sentence of a cause that tells of desired capacity being set to a number. */
export interface DesiredChange {
  from: number;
  to: number;
  /** In whole seconds, so up to one too early. */
  at: number;
  /** By `UpdateAutoScalingGroup` or a scheduled action. Autoscalers use `SetDesiredCapacity` or a scaling policy. */
  byUpdate: boolean;
}

export function desiredChangesIn(activities: ScalingActivity[]): DesiredChange[] {
  const sentence = /(?:At (\S+Z) )?((?:(?!At \S+Z ).)*?)changing the desired capacity from (\d+) to (\d+)/g;
  return activities.flatMap(({ cause, startedAt }) =>
    [...cause.matchAll(sentence)].map(([, time, who = '', from, to]) => ({
      from: Number(from),
      to: Number(to),
      at: time ? Date.parse(time) : startedAt,
      byUpdate: /update of AutoScalingGroup constraints|scheduled action/i.test(who),
    })),
  );
}

export const launchedIn = (activities: ScalingActivity[]) =>
  activities.flatMap(({ description }) => /^Launching.*\b(i-\w+)/.exec(description)?.[1] ?? []);

/** Whether it takes this instance out of its group's count, in whatever way. */
export const removes = ({ description }: ScalingActivity, instanceId: string) =>
  description.includes(instanceId) && !/^(Launching|Attaching)|out of Standby/.test(description);

export const terminates = ({ description }: ScalingActivity, instanceId: string) =>
  description.startsWith('Terminating') && description.includes(instanceId);

/** Whether a call that named this instance lowered desired capacity as it terminated, detached or set it aside. */
export const decrementsFor = ({ cause }: ScalingActivity, instanceId: string) =>
  new RegExp(`instance ${instanceId} was [^.]*user request, shrinking the capacity`).test(cause);

/** Whether an instance goes because desired capacity is lower, by a call that named it or by any other. */
export const shrinks = ({ cause }: ScalingActivity) => cause.includes('shrinking the capacity');

/** Whether the cause of a termination by name ends where it would go on to tell of a decrement. */
export const tellsOfNoDecrement = (cause: string) => /in response to a user request\.\s*$/.test(cause);

export const attaches = ({ description }: ScalingActivity, instanceId: string) =>
  description.startsWith('Attaching') && description.includes(instanceId);

/** Attaching an instance, or taking one out of Standby, raises desired capacity by one. */
export const increments = ({ description }: ScalingActivity) => /^Attaching|out of Standby/.test(description);
