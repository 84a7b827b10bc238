import { randomUUID } from 'node:crypto';
import type { AwsError } from '../errors';
import type { AwsCall, ServiceName } from '../types';
import { PROTOCOLS } from './protocols';
import { EC2_XML, QUERY_XML, toXml, xmlDocument } from './xml';

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** SQS also sends each error's code from its days as a Query service, and the SDKs report that one as `Code`. */
const SQS_QUERY_CODES: Record<string, string> = {
  QueueDoesNotExist: 'AWS.SimpleQueueService.NonExistentQueue',
  QueueNameExists: 'QueueAlreadyExists',
  MessageNotInflight: 'AWS.SimpleQueueService.MessageNotInflight',
  EmptyBatchRequest: 'AWS.SimpleQueueService.EmptyBatchRequest',
  TooManyEntriesInBatchRequest: 'AWS.SimpleQueueService.TooManyEntriesInBatchRequest',
  BatchEntryIdsNotDistinct: 'AWS.SimpleQueueService.BatchEntryIdsNotDistinct',
};

export function encodeOutput({ service, action }: AwsCall, output: object): Reply {
  const protocol = PROTOCOLS[service];
  const RequestId = randomUUID();
  if (protocol.kind === 'json') return json(200, RequestId, protocol.version, output);
  const content =
    protocol.kind === 'ec2'
      ? toXml({ RequestId, ...output }, EC2_XML)
      : toXml({ [`${action}Result`]: output, ResponseMetadata: { RequestId } }, QUERY_XML);
  return xml(200, RequestId, xmlDocument(`${action}Response`, content, protocol.namespace));
}

export function encodeError(service: ServiceName, { code, message, status }: AwsError): Reply {
  const protocol = PROTOCOLS[service];
  const RequestId = randomUUID();
  const Type = status < 500 ? 'Sender' : 'Receiver';
  switch (protocol.kind) {
    case 'json': {
      const __type = service === 'sqs' ? `com.amazonaws.sqs#${code}` : code;
      const reply = json(status, RequestId, protocol.version, { __type, message });
      if (service === 'sqs') reply.headers['x-amzn-query-error'] = `${SQS_QUERY_CODES[code] ?? code};${Type}`;
      return reply;
    }
    case 'ec2': {
      const content = toXml({ Errors: { Error: { Code: code, Message: message } }, RequestID: RequestId }, QUERY_XML);
      return xml(status, RequestId, xmlDocument('Response', content));
    }
    case 'query': {
      const content = toXml({ Error: { Type, Code: code, Message: message }, RequestId }, QUERY_XML);
      return xml(status, RequestId, xmlDocument('ErrorResponse', content, protocol.namespace));
    }
  }
}

function json(status: number, requestId: string, version: string, content: object): Reply {
  const headers = { 'content-type': `application/x-amz-json-${version}`, 'x-amzn-requestid': requestId };
  return { status, headers, body: JSON.stringify(content) };
}

function xml(status: number, requestId: string, body: string): Reply {
  return { status, headers: { 'content-type': 'text/xml', 'x-amzn-requestid': requestId }, body };
}
