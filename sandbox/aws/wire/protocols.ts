import type { ServiceName } from '../types';

type Protocol = { kind: 'query' | 'ec2'; version: string; namespace: string } | { kind: 'json'; version: string };

function query(host: string, version: string): Protocol {
  return { kind: 'query', version, namespace: `http://${host}.amazonaws.com/doc/${version}/` };
}

/** `prefix` names the service in IAM actions and, unless `signedAs` does, in request signatures. */
export const PROTOCOLS: Record<ServiceName, Protocol & { prefix: string; signedAs?: string }> = {
  autoscaling: { prefix: 'autoscaling', ...query('autoscaling', '2011-01-01') },
  ec2: { prefix: 'ec2', kind: 'ec2', version: '2016-11-15', namespace: 'http://ec2.amazonaws.com/doc/2016-11-15/' },
  elbv2: { prefix: 'elasticloadbalancing', ...query('elasticloadbalancing', '2015-12-01') },
  elb: { prefix: 'elasticloadbalancing', ...query('elasticloadbalancing', '2012-06-01') },
  iam: { prefix: 'iam', ...query('iam', '2010-05-08') },
  sts: { prefix: 'sts', ...query('sts', '2011-06-15') },
  sqs: { prefix: 'sqs', kind: 'json', version: '1.0' },
  events: { prefix: 'events', kind: 'json', version: '1.1' },
  cloudwatch: { prefix: 'cloudwatch', signedAs: 'monitoring', kind: 'json', version: '1.0' },
  ssm: { prefix: 'ssm', kind: 'json', version: '1.1' },
};
