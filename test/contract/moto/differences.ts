/** Where the simulator follows AWS and moto 5.1.22 does not. */
// prettier-ignore
export const differences = [
  // Conversation            Label                Simulator                   moto                   What AWS does
  ['launch templates',     'inherited image',   'ami-12c6146b',             undefined,             'A version inherits from its source version.'],
  ['groups',               'above the maximum', 'refused: ValidationError', 'accepted',            'Desired capacity cannot pass the maximum.'],
  ['groups',               'health by id',      'HEALTHY',                  'Healthy',             'DescribeAutoScalingInstances answers in capitals.'],
  ['groups',               'zones used',        2,                          1,                     'Launches are spread over the zones.'],
  ['hooks and warm pools', 'global timeout',    6000,                       172_800,               'It is at most a hundred heartbeat timeouts.'],
  ['load balancers',       'deregistered',      [[8080, 'draining']],       [[8080, 'unused']],    'A target drains for the deregistration delay.'],
  ['load balancers',       'members',           1,                          0,                     'Registering answers with the members.'],
];
