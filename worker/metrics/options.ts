import { isIP } from 'node:net';
import { type Option, spelt } from '../option-kinds';

const port: Option<number | undefined> = {
  help: 'The port of /metrics, /healthz and /readyz; 0 takes a free one. Otherwise they are not served',
  expects: 'a port from 0 to 65535',
  default: undefined,
  spelling: spelt('[0-9]{1,5}', { type: ['integer', 'string'], minimum: 0, maximum: 2 ** 16 - 1 }),
  read: (value) => (/^\d{1,5}$/.test(value) && Number(value) < 2 ** 16 ? Number(value) : undefined),
};

const address: Option<string | undefined> = {
  help: 'The address on which they are served. Otherwise every address, IPv4 and IPv6',
  expects: 'an IP address',
  default: undefined,
  spelling: spelt('[0-9.]+|[0-9a-fA-F]*:.+'),
  read: (value) => (isIP(value) ? value : undefined),
};

export const METRICS_OPTIONS = { metricsPort: port, metricsAddress: address };
