import { isRejection } from '../../activities/aws/clients';
import { Refusal } from '../../activities/refusal';
import type { Check } from '../../model/diagnosis';
import { AWS_ACTIONS, type AwsAction, FEATURES } from '../../model/permissions';
import { count, reasonOf, some } from '../../model/text';
import type { Weigh } from './kubernetes';
import { type Probe, UNSCOPED_PROBE } from './probes';

const DENIED = /^(AccessDenied|UnauthorizedOperation)/;
/** AWS rejects these before it has looked at any policy. */
const UNAUTHENTICATED = /Token|Signature|AuthFailure|UnrecognizedClient|InvalidAccessKey|InvalidSecurity|Expired/;

export const isDenial = (error: unknown) =>
  error instanceof Refusal || (error instanceof Error && DENIED.test(error.name));

/** A rejection means that the call got past IAM. */
async function tryOut(probe: Probe): Promise<'allowed' | 'denied' | 'untried'> {
  if (!probe) return 'untried';
  try {
    await probe();
  } catch (error) {
    if (isDenial(error)) return 'denied';
    if (!isRejection(error) || UNAUTHENTICATED.test(error.name)) throw error;
  }
  return 'allowed';
}

export async function checkIam(probes: Record<string, Probe>, weigh: Weigh, group?: string): Promise<Check[]> {
  const needed = AWS_ACTIONS.filter(({ feature }) => weigh(feature));
  const outcomes = await Promise.all(
    needed.map(({ action }) => tryOut(probes[action]).catch((error: unknown) => ({ failure: reasonOf(error) }))),
  );
  const those = (outcome: string) => needed.filter((_, at) => outcomes[at] === outcome);
  const [allowed, untried] = [those('allowed'), those('untried').map(({ action }) => action)];
  const checks = those('denied').map((action) => denial(action, weigh, group));
  const add = (result: Check['result'], message: string, mend?: string) =>
    checks.push({ area: 'AWS', result, message, mend });

  if (allowed.length > 0) {
    add('ok', `${count(allowed.length, 'action')} passed IAM${group ? `, with writes tried on ${group}` : ''}`);
  }
  if (untried.length > 0) add('unknown', `There is nothing to try these on: ${some(untried, untried.length)}`);
  const failed = needed.flatMap(({ action }, at) => (typeof outcomes[at] === 'object' ? action : []));
  const failure = outcomes.find((outcome) => typeof outcome === 'object')?.failure;
  if (failure !== undefined) {
    add('fault', `${some(failed)} could not be tried: ${failure}`, "Check the worker's AWS credentials and network");
  }
  return checks;
}

function denial({ action, scope, feature }: AwsAction, weigh: Weigh, group: string | undefined): Check {
  const message = `AWS denies ${action}, needed for ${FEATURES[feature]}`;
  const mend = `Allow ${action} in the worker's IAM policy`;
  if (action === UNSCOPED_PROBE) {
    const doubt =
      "It was tried on an instance that does not exist, which a policy scoped by the cluster's tag may deny";
    return { area: 'AWS', result: 'warning', message: `${message}. ${doubt}`, mend: `${mend}, unless it is there` };
  }
  const tagged = scope === 'group' ? (group ?? '') : scope.startsWith('instance') ? "the group's instances" : undefined;
  const hint = tagged ? `. If it is there, check the cluster's tag on ${tagged}` : '';
  return { area: 'AWS', result: weigh(feature) ?? 'warning', message, mend: mend + hint };
}
