import type { Work } from './snapshot';

export type Labels = Record<string, string>;
/** Samples with the same labels are added up. */
export type Sample = readonly [labels: Labels, value: number];
export type Declare = (name: string, help: string, samples: number | Sample[] | undefined) => void;

export const one = (labels: Labels): Sample => [labels, 1];
export const phaseOf = ({ status, phase }: Work) => status?.phase ?? phase;

// A status gives its causes in the words of `describeCause`.
export const isHook = (cause: string) => cause.startsWith('lifecycle hook ');
export const isCycle = (cause: string) => cause.startsWith('cycle/');
