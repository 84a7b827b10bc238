import type { IncomingMessage } from 'node:http';
import { RE2JS } from 're2js';
import { endpointFault, fillEndpoint } from '../../../model/checks/endpoint';
import { formatDuration, SECOND } from '../../../model/runtime/duration';
import { hostFault, isAddress, parseAllowedHosts } from '../../../model/checks/hosts';
import type { HealthCheck, PreTerminationCheck, TlsNames } from '../../../model/cycle/request';
import { reasonOf, some, truncate } from '../../../model/runtime/text';
import { type Call, describeFailure, MAX_BODY_BYTES, readBody, send } from './exchange';
import { CheckRefused } from './refused';
import { type Environment, readTls } from './tls';

export { CheckRefused };

export interface CheckerOptions {
  /** Names, `*.suffix` patterns, addresses and CIDRs, beside the node's own address and in-cluster services. */
  allowedHosts: readonly string[];
  /** Where the variables that a check's `tls` names are read. */
  env: Environment;
  /** For one request, from resolving the name to the end of the body. Default: 5 seconds. */
  timeoutMs?: number;
}

export interface CheckedNode {
  name: string;
  address: string;
}

/** A reason is fit for a workflow's history: it holds no body, key, query or URL credentials. */
export type CheckResult = { passed: true } | { passed: false; reason: string };

/** Each method throws `CheckRefused` for a check that can never work. An aborted call throws its signal's reason. */
export interface Checker {
  /** One attempt. Trying again until `waitPeriodMs` is over is up to the caller. */
  probe(check: HealthCheck, node: CheckedNode, signal?: AbortSignal): Promise<CheckResult>;
  /** One attempt at the trigger alone. Give each attempt for the same node and check the same key. */
  trigger(
    check: PreTerminationCheck,
    node: CheckedNode,
    idempotencyKey: string,
    signal?: AbortSignal,
  ): Promise<CheckResult>;
  /** Refuses what it can without resolving a name or connecting. */
  vet(checks: readonly (HealthCheck | PreTerminationCheck)[], node: CheckedNode): void;
}

interface Attempt extends Call {
  validStatusCodes: number[];
  pattern?: RE2JS;
}

/** @throws CheckRefused if an entry of `allowedHosts` cannot be read. */
export function createChecker({ allowedHosts, env, timeoutMs = 5 * SECOND }: CheckerOptions): Checker {
  const { invalid, ...allowed } = parseAllowedHosts(allowedHosts);
  if (invalid.length > 0) {
    throw new CheckRefused(
      `cannot read ${some(invalid)} in the allowed hosts; give a name, *.suffix, address or CIDR, without scheme or port`,
    );
  }

  function destination(endpoint: string, tls: TlsNames, node: CheckedNode) {
    const url = urlOf(endpoint, node);
    const fault = hostFault(url.hostname, node.address, allowed);
    if (fault) throw new CheckRefused(fault);
    return { url, tls: readTls(tls, env), allowed };
  }

  function planProbe({ endpoint, tls, validStatusCodes, regexMatch }: HealthCheck, node: CheckedNode): Attempt {
    return { method: 'GET', ...destination(endpoint, tls, node), validStatusCodes, pattern: compile(regexMatch) };
  }

  function planTrigger(check: PreTerminationCheck, node: CheckedNode): Attempt {
    // A trigger cannot be taken back, so none is sent whose follow-up check could never pass.
    planProbe(check.healthCheck, node);
    const { triggerEndpoint, tls, validStatusCodes } = check;
    return { method: 'POST', ...destination(triggerEndpoint, tls, node), validStatusCodes };
  }

  return {
    probe: async (check, node, signal) => attempt(planProbe(check, node), timeoutMs, signal),
    async trigger(check, node, idempotencyKey, signal) {
      const headers = { 'idempotency-key': idempotencyKey.replace(/[^!-~]+/gu, encodeURIComponent) };
      return attempt({ ...planTrigger(check, node), headers }, timeoutMs, signal);
    },
    vet(checks, node) {
      for (const check of checks) {
        if ('triggerEndpoint' in check) planTrigger(check, node);
        else planProbe(check, node);
      }
    },
  };
}

function urlOf(endpoint: string, node: CheckedNode): URL {
  const fault = endpointFault(endpoint);
  if (fault) throw new CheckRefused(`a check's endpoint ${fault}`);
  const filled = fillEndpoint(endpoint, node.address);
  if (filled !== endpoint && !isAddress(node.address)) {
    throw new CheckRefused(`node ${node.name} has no IP address to put for {{ .NodeIP }}; check its InternalIP`);
  }
  if (URL.canParse(filled)) return new URL(filled);
  throw new CheckRefused(
    `a check's endpoint is no valid URL with the address ${node.address}; write the host as {{ .NodeIP }} alone`,
  );
}

function compile(pattern: string | undefined): RE2JS | undefined {
  try {
    return pattern ? RE2JS.compile(pattern) : undefined;
  } catch (error) {
    throw new CheckRefused(`regexMatch: ${truncate(reasonOf(error), 160)}; use Go's syntax`);
  }
}

async function attempt(plan: Attempt, timeoutMs: number, signal?: AbortSignal): Promise<CheckResult> {
  signal?.throwIfAborted();
  const stop = new AbortController();
  const abort = () => stop.abort();
  const timer = setTimeout(abort, timeoutMs);
  signal?.addEventListener('abort', abort);

  let response: IncomingMessage | undefined;
  let fault: string | undefined;
  try {
    response = await send(plan, stop.signal);
    fault = await faultOf(response, plan);
    // A body that ends with its connection looks complete when it is cut off.
    stop.signal.throwIfAborted();
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof CheckRefused) throw error;
    fault = stop.signal.aborted ? `no complete answer within ${formatDuration(timeoutMs)}` : describeFailure(error);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
    response?.destroy();
  }
  if (fault === undefined) return { passed: true };
  return { passed: false, reason: `${plan.method} ${truncate(plan.url.origin + plan.url.pathname, 200)}: ${fault}` };
}

async function faultOf(response: IncomingMessage, { validStatusCodes, pattern }: Attempt): Promise<string | undefined> {
  const status = response.statusCode ?? 0;
  if (!validStatusCodes.includes(status)) {
    const note = status >= 300 && status < 400 ? ' (redirects are not followed)' : '';
    return `answered ${status}${note}, not ${truncate(validStatusCodes.join(' or '), 80)}`;
  }
  if (!pattern) return undefined;
  const body = await readBody(response);
  if (body === undefined) return `the body is longer than ${MAX_BODY_BYTES / 1024} KiB, too long for regexMatch`;
  return pattern.test(body) ? undefined : `the body does not match ${truncate(pattern.pattern(), 80)}`;
}
