import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import type { Environment } from './kubeconfig';

/**
 * The proxy that `HTTPS_PROXY` and `NO_PROXY` prescribe for a server, by Go's rules, which are kubectl's. The npm
 * packages for this know no CIDRs, and `NO_PROXY=10.0.0.0/8` is how an API server is usually exempted.
 */
export function proxyFor(server: string, env: Environment): string | undefined {
  const proxy = env.HTTPS_PROXY || env.https_proxy;
  if (!proxy) return undefined;
  const url = new URL(server);
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const exemptions = (env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',');
  const isLocal = host === 'localhost' || (isIP(host) !== 0 && ipaddr.process(host).range() === 'loopback');
  if (isLocal || exemptions.some((entry) => exempts(entry.trim(), host, url.port || '443'))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

function exempts(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const address = isIP(host) ? ipaddr.process(host) : undefined;
  if (ipaddr.isValidCIDR(entry)) {
    const [start, prefix] = ipaddr.parseCIDR(entry);
    return address?.kind() === start.kind() && address.match(start, prefix);
  }
  const [, name = entry, onlyPort = port] = (isIP(entry) ? null : /^\[?(.*?)\]?:(\d+)$/.exec(entry)) ?? [];
  if (name === '' || onlyPort !== port) return false;
  if (address) return isIP(name) !== 0 && ipaddr.process(name).toString() === address.toString();
  // A name covers its subdomains too. With a leading dot it covers only those.
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}
