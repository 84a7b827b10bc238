import type { IncomingMessage } from 'node:http';
import { AwsError } from '../errors';
import type { AwsCall, ServiceName } from '../types';
import { decodeForm } from './form';
import { PROTOCOLS } from './protocols';

/** All services share one address, so the signature's scope tells them apart. The signature itself is not checked. */
export function decodeRequest(request: IncomingMessage, body: string): AwsCall {
  const [, accessKeyId, prefix] =
    /Credential=([^/]+)\/[^/]+\/[^/]+\/([^/]+)\//.exec(request.headers.authorization ?? '') ?? [];
  // It is the one call that needs no signature. No role of the simulator trusts an identity provider.
  if (new URLSearchParams(body).get('Action') === 'AssumeRoleWithWebIdentity')
    throw new AwsError('AccessDenied', 'Not authorized to perform sts:AssumeRoleWithWebIdentity', 403);
  if (accessKeyId === undefined || prefix === undefined) {
    throw new AwsError('MissingAuthenticationToken', 'Request is missing Authentication Token', 403);
  }
  const form = new URLSearchParams(request.method === 'GET' ? request.url?.split('?')[1] : body);
  const service = serviceOf(prefix, form.get('Version'));
  const { kind } = PROTOCOLS[service];
  const target = String(request.headers['x-amz-target'] ?? '');
  const action = kind === 'json' ? target.slice(target.indexOf('.') + 1) : (form.get('Action') ?? '');
  const params = kind === 'json' ? decodeJson(body) : decodeForm(form, kind);
  return { time: new Date().toISOString(), service, action, params, accessKeyId, error: null };
}

/** The two load balancer APIs sign alike, and differ in their version. */
function serviceOf(prefix: string, version: string | null): ServiceName {
  const services = (Object.keys(PROTOCOLS) as ServiceName[]).filter(
    (name) => (PROTOCOLS[name].signedAs ?? PROTOCOLS[name].prefix) === prefix,
  );
  const service = services.find((name) => PROTOCOLS[name].version === version) ?? services[0];
  if (!service) throw new AwsError('InvalidAction', `The sandbox does not simulate the service ${prefix}`);
  return service;
}

function decodeJson(body: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(body || '{}') as object) };
  } catch {
    throw new AwsError('SerializationException', 'The request body is not valid JSON');
  }
}
