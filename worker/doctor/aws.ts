import { isRejection } from '../../activities/clients/aws/clients';
import { Refusal } from '../../activities/runtime/refusal';
import type { Check } from '../../model/doctor/checks';
import { type AwsDenial, isDenialCode, readDenial } from '../../model/doctor/denials';
import { AWS_ACTIONS, type AwsAction, FEATURES } from '../../model/doctor/permissions';
import { count, reasonOf, some } from '../../model/runtime/text';
import type { SeverityOf } from './kubernetes';
import { type Probe, UNSCOPED_PROBE } from './probes';

const RESIZE = 'autoscaling:UpdateAutoScalingGroup';
/** AWS rejects these before it has looked at any policy. */
const UNAUTHENTICATED = /Token|Signature|AuthFailure|UnrecognizedClient|InvalidAccessKey|InvalidSecurity|Expired/;

export const isDenial = (error: unknown) =>
  error instanceof Refusal || (error instanceof Error && isDenialCode(error.name));

type Outcome = { is: 'allowed' | 'untried' } | { is: 'denied'; denial: AwsDenial } | { is: 'failed'; why: string };

/** A rejection means that the call got past IAM. */
async function runProbe(action: string, probe: Probe): Promise<Outcome> {
  if (!probe) return { is: 'untried' };
  try {
    await probe();
  } catch (error) {
    const ofAws = error instanceof Refusal ? error.cause : error;
    if (isDenial(error)) return { is: 'denied', denial: readDenial(action, reasonOf(ofAws)) };
    if (!isRejection(error) || UNAUTHENTICATED.test(error.name)) return { is: 'failed', why: reasonOf(error) };
  }
  return { is: 'allowed' };
}

export async function checkIam(
  probes: Record<string, Probe>,
  severityOf: SeverityOf,
  group?: string,
): Promise<Check[]> {
  const needed = AWS_ACTIONS.filter(({ feature }) => severityOf(feature));
  const tried = await Promise.all(
    needed.map(async (each) => ({ ...each, ...(await runProbe(each.action, probes[each.action])) })),
  );
  const denied = tried.filter((each) => each.is === 'denied');
  const untrusted = denied.find(({ denial }) => denial.of === 'role')?.denial;
  if (untrusted) return [{ area: 'AWS', result: 'fault', message: untrusted.message, mend: untrusted.mend }];

  const checks = denied.map(({ denial: { of, message, mend }, ...action }): Check =>
    of === 'template'
      ? { area: 'AWS', result: 'warning', message, mend }
      : missingPermission(action, severityOf, group),
  );
  const add = (result: Check['result'], message: string, mend?: string) =>
    checks.push({ area: 'AWS', result, message, mend });
  const those = (outcome: Outcome['is']) => tried.filter(({ is }) => is === outcome).map(({ action }) => action);
  const [allowed, untried] = [those('allowed'), those('untried')];

  if (allowed.length > 0) {
    add('ok', `${count(allowed.length, 'action')} passed IAM${group ? `, with writes tried on ${group}` : ''}`);
  }
  if (allowed.includes(RESIZE)) {
    add('ok', "To raise a group's maximum, AWS may also ask for iam:PassRole. docs/security.md has the policy");
  }
  if (untried.length > 0) add('unknown', `There is nothing to try these on: ${some(untried, untried.length)}`);
  const failure = tried.find((each) => each.is === 'failed');
  if (failure) {
    const mend = "Check the worker's AWS credentials and network";
    add('fault', `${some(those('failed'))} could not be tried: ${failure.why}`, mend);
  }
  return checks;
}

function missingPermission(
  { action, scope, feature }: AwsAction,
  severityOf: SeverityOf,
  group: string | undefined,
): Check {
  const message = `AWS denies ${action}, needed for ${FEATURES[feature]}`;
  const mend = `Allow ${action} in the worker's IAM policy`;
  if (action === UNSCOPED_PROBE) {
    const doubt =
      "It was tried on an instance that does not exist, which a policy scoped by the cluster's tag may deny";
    return { area: 'AWS', result: 'warning', message: `${message}. ${doubt}`, mend: `${mend}, unless it is there` };
  }
  const tagged = scope === 'group' ? (group ?? '') : scope.startsWith('instance') ? "the group's instances" : undefined;
  const hint = tagged ? `. If it is there, check the cluster's tag on ${tagged}` : '';
  return { area: 'AWS', result: severityOf(feature) ?? 'warning', message, mend: mend + hint };
}
