import { AwsError } from './errors';
import { callerArn } from './names';
import { permissionFor } from './policies';
import type { Switches } from './switches';
import type { AwsCall, ServiceName } from './types';
import { PROTOCOLS } from './wire/protocols';

export function throttled(service: ServiceName, ofAutoScaling: Switches['throttlingCode']): AwsError {
  if (service === 'autoscaling') return new AwsError(ofAutoScaling, 'Rate exceeded');
  if (service === 'ec2') return new AwsError('RequestLimitExceeded', 'Request limit exceeded.', 503);
  if (service === 'sqs') return new AwsError('RequestThrottled', 'Request is throttled.', 403);
  const isSuffixed = PROTOCOLS[service].kind === 'json' || service === 'elb' || service === 'elbv2';
  return new AwsError(isSuffixed ? 'ThrottlingException' : 'Throttling', 'Rate exceeded');
}

export function serverError(service: ServiceName, message = 'An internal error has occurred'): AwsError {
  return new AwsError(service === 'ec2' ? 'InternalError' : 'InternalFailure', message, 500);
}

export function expired(service: ServiceName, ofEc2: Switches['expiredCodeOfEc2']): AwsError {
  const message = 'The security token included in the request is expired';
  return service === 'ec2' ? new AwsError(ofEc2, message) : new AwsError('ExpiredToken', message, 403);
}

export function notAuthorized(accessKeyId: string, action: string): string {
  return (
    `User: ${callerArn(accessKeyId)} is not authorized to perform: ${action} ` +
    `because no identity-based policy allows the ${action} action`
  );
}

export function denied(call: AwsCall): AwsError {
  const reason = notAuthorized(call.accessKeyId, permissionFor(call));
  if (call.service === 'ec2') {
    return new AwsError('UnauthorizedOperation', `You are not authorized to perform this operation. ${reason}`, 403);
  }
  if (call.service === 'events' || call.service === 'ssm') return new AwsError('AccessDeniedException', reason);
  return new AwsError('AccessDenied', reason, 403);
}
