import { AwsError } from './errors';
import { callerArn } from './names';
import { permissionFor } from './policies';
import type { AwsCall, ServiceName } from './types';
import { PROTOCOLS } from './wire/protocols';

export function throttled(service: ServiceName): AwsError {
  if (service === 'ec2') return new AwsError('RequestLimitExceeded', 'Request limit exceeded.', 503);
  if (service === 'sqs') return new AwsError('RequestThrottled', 'Request is throttled.', 403);
  const isSuffixed = PROTOCOLS[service].kind === 'json' || service === 'elb' || service === 'elbv2';
  return new AwsError(isSuffixed ? 'ThrottlingException' : 'Throttling', 'Rate exceeded');
}

export function serverError(service: ServiceName, message = 'An internal error has occurred'): AwsError {
  return new AwsError(service === 'ec2' ? 'InternalError' : 'InternalFailure', message, 500);
}

export function denied(call: AwsCall): AwsError {
  const action = permissionFor(call);
  const reason =
    `User: ${callerArn(call.accessKeyId)} is not authorized to perform: ${action} ` +
    `because no identity-based policy allows the ${action} action`;
  if (call.service === 'ec2') {
    return new AwsError('UnauthorizedOperation', `You are not authorized to perform this operation. ${reason}`, 403);
  }
  if (call.service === 'events' || call.service === 'ssm') return new AwsError('AccessDeniedException', reason);
  return new AwsError('AccessDenied', reason, 403);
}
