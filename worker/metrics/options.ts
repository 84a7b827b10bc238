import { isIP } from 'node:net';
import type { Option } from '../option-kinds';

const port: Option<number | undefined> = {
  help: 'The port of /metrics, /healthz and /readyz; 0 takes a free one. Otherwise they are not served',
  expects: 'a port from 0 to 65535',
  default: undefined,
  read: (value) => (/^\d{1,5}$/.test(value) && Number(value) < 2 ** 16 ? Number(value) : undefined),
};

const address: Option<string | undefined> = {
  help: 'The address on which they are served. Otherwise every address, IPv4 and IPv6',
  expects: 'an IP address',
  default: undefined,
  read: (value) => (isIP(value) ? value : undefined),
};

export const METRICS_OPTIONS = { metricsPort: port, metricsAddress: address };
