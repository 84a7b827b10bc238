import { randomInt } from 'node:crypto';
import {
  type CycleOptions,
  type Manifest,
  manifestFrom,
  namingOf,
  parkedReason,
  parseManifest,
  readManifests,
  toCycleRequest,
} from '../../model/input';
import type { CycleRequest } from '../../model/cycle/request';

/** A CycleNodeRequest or NodeGroup manifest, or the same settings as flat options. */
export type CycleInput = Manifest | CycleOptions;

export interface ValidRequest {
  manifest: Manifest;
  /** With every default filled in. Where the name is to be generated, `name` is only its start. */
  request: CycleRequest;
  /** Set for a NodeGroup that would be skipped: why. */
  parked?: string;
}

/**
 * Checks the text or bytes of a YAML or JSON file, or one request, with no connection. `source` names the file in errors.
 * @throws InputError with every problem found.
 */
export function validate(input: string | Uint8Array | CycleInput, source = 'input'): ValidRequest[] {
  const isFile = typeof input === 'string' || input instanceof Uint8Array;
  const manifests = isFile ? readManifests(input, source) : [toManifest(input)];
  return manifests.map((manifest) => ({ manifest, request: toCycleRequest(manifest), parked: parkedReason(manifest) }));
}

export function toManifest(input: CycleInput): Manifest {
  const isManifest = 'kind' in input || 'apiVersion' in input || 'spec' in input;
  return isManifest ? parseManifest(input) : manifestFrom(input);
}

/** Kubernetes' alphabet for generated names: it spells no words, and has nothing to mistake for 0 or 1. */
const ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';

export function chooseName(manifest: Manifest): string {
  const naming = namingOf(manifest);
  if ('name' in naming) return naming.name;
  return naming.generateName + Array.from({ length: 5 }, () => ALPHABET.charAt(randomInt(ALPHABET.length))).join('');
}
