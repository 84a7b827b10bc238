import { IPv6 } from 'ipaddr.js';
import { truncate } from '../runtime/text';

// Which hosts the worker may call on a request's or the cluster's word.

/** IPv4 addresses are mapped into IPv6, so that each address has one form however it is spelt. */
type Range = [start: IPv6, prefix: number];

/** Where checks may go, beside the node's own address and in-cluster services. */
export interface AllowedHosts {
  names: string[];
  suffixes: string[];
  ranges: Range[];
}

/** A host as a URL parser reads it, which is as it will be dialled: `0x7f.1` is `127.0.0.1`. */
function canonicalHost(host: string): string | undefined {
  const bare = host.replace(/^\[(.*)\]$/, '$1');
  const url = bare.includes(':') ? `http://[${bare.replace(/%[\w.-]+$/, '')}]` : `http://${bare}`;
  return !/[/\\?#@\s]/.test(bare) && URL.canParse(url) ? new URL(url).hostname.replace(/\.$/, '') : undefined;
}

function addressOf(spelling: string): IPv6 | undefined {
  const [, ipv4, ipv6] = /^(?:(\d+(?:\.\d+){3})|\[(.*)\])$/.exec(canonicalHost(spelling) ?? '') ?? [];
  if (ipv4) return IPv6.parse(`::ffff:${ipv4}`);
  return ipv6 ? IPv6.parse(ipv6) : undefined;
}

export const isAddress = (text: string) => addressOf(text) !== undefined;

function rangeOf(cidr: string): Range | undefined {
  // An IPv4 range must be written in full: to a URL parser, 10.1 is 10.0.0.1.
  const [, address = '', length] = /^((?:(?:0|[1-9]\d*)\.){3}(?:0|[1-9]\d*)|[^/]*:[^/]*)(?:\/(\d+))?$/.exec(cidr) ?? [];
  const start = addressOf(address);
  const prefix = length === undefined ? 128 : Number(length) + (address.includes(':') ? 0 : 96);
  return start === undefined || prefix > 128 ? undefined : [start, prefix];
}

const ranges = (...cidrs: string[]) => cidrs.map(rangeOf).filter((range) => range !== undefined);

const isIn = (list: readonly Range[], address: IPv6) => list.some((range) => address.match(range));

const LINK_LOCAL = ranges('169.254.0.0/16', 'fe80::/10');
/** Those that are not link-local: of AWS, Google, Azure, Alibaba and Oracle. */
const METADATA = ranges('fd00:ec2::/32', 'fd20:ce::254', '168.63.129.16', '100.100.100.200', '192.0.0.192');
const METADATA_NAME = /^(metadata\.google\.internal|metadata\.goog|instance-data(\.(.+\.)?internal)?)$/;
const NOT_UNICAST = ranges('0.0.0.0/8', '::', '224.0.0.0/4', '255.255.255.255', 'ff00::/8');
const LOOPBACK = ranges('127.0.0.0/8', '::1');
/** IPv4-compatible, translated and NAT64 addresses end with the IPv4 address that they lead to. */
const ENDS_IN_IPV4 = ranges('::/96', '::ffff:0:0:0/96', '64:ff9b::/96', '64:ff9b:1::/48');
const SIX_TO_FOUR = ranges('2002::/16');
const SERVICE_SUFFIXES = ['.svc', '.svc.cluster.local'];

/** The IPv4 address that an IPv6 one stands for, or else the address itself. */
function destinationOf(address: IPv6): IPv6 {
  const ipv4At = (word: number) => new IPv6([0, 0, 0, 0, 0, 0xffff, ...address.parts.slice(word, word + 2)]);
  if (isIn(SIX_TO_FOUR, address)) return ipv4At(1);
  return isIn(ENDS_IN_IPV4, address) && !isIn(LOOPBACK, address) ? ipv4At(6) : address;
}

function forbiddenKind(address: IPv6): string | undefined {
  const destination = destinationOf(address);
  if (isIn(LINK_LOCAL, destination)) return 'a link-local address';
  if (isIn(METADATA, destination)) return 'a cloud metadata address';
  return isIn(NOT_UNICAST, destination) ? 'an unspecified or multicast address' : undefined;
}

/** Sorts names, `*.suffix` patterns, addresses and CIDRs. An entry that is none of these comes back in `invalid`. */
export function parseAllowedHosts(entries: readonly string[]): AllowedHosts & { invalid: string[] } {
  const allowed: ReturnType<typeof parseAllowedHosts> = { names: [], suffixes: [], ranges: [], invalid: [] };
  for (const entry of entries.map((text) => text.trim()).filter(Boolean)) {
    const range = rangeOf(entry);
    const name = canonicalHost(entry.replace(/^\*\./, '')) ?? '';
    if (range) allowed.ranges.push(range);
    else if (!/^[\w-]+(\.[\w-]+)*$/.test(name) || isAddress(name)) allowed.invalid.push(entry);
    else if (entry.startsWith('*.')) allowed.suffixes.push(`.${name}`);
    else allowed.names.push(name);
  }
  return allowed;
}

function isListed(name: string, { names, suffixes }: AllowedHosts): boolean {
  return names.includes(name) || suffixes.some((suffix) => name.endsWith(suffix));
}

const NEVER = 'which checks may never reach; point the check at the node or at a service';

/** Why a check of the node at `nodeAddress` may not go to `host`, if it may not. */
export function hostFault(host: string, nodeAddress: string, allowed: AllowedHosts): string | undefined {
  const name = canonicalHost(host) ?? '';
  const address = addressOf(host);
  const shown = truncate(host, 100);
  if (address === undefined) {
    if (METADATA_NAME.test(name)) return `${shown} is a cloud metadata service, ${NEVER}`;
    if (isListed(name, allowed) || SERVICE_SUFFIXES.some((suffix) => name.endsWith(suffix))) return undefined;
  } else {
    const kind = forbiddenKind(address);
    if (kind) return `${shown} is ${kind}, ${NEVER}`;
    if (address.toString() === addressOf(nodeAddress)?.toString() || isIn(allowed.ranges, address)) return undefined;
  }
  return `${shown} is not allowed; use {{ .NodeIP }} or a name that ends in .svc, or add it to the worker's allowed hosts`;
}

/** Why an allowed name may not be dialled at the address that it resolved to, if it may not. */
export function resolvedFault(host: string, resolved: string, allowed: AllowedHosts): string | undefined {
  const address = addressOf(resolved);
  const kind = address === undefined ? 'something that is no address' : forbiddenKind(address);
  if (address === undefined || kind) return `${host} resolves to ${resolved}, ${kind ?? ''}, ${NEVER}`;
  // Whoever can create a Service can point its name anywhere, also at ports that the worker opens only to itself.
  if (!isIn(LOOPBACK, address) || isIn(allowed.ranges, address)) return undefined;
  if (isListed(canonicalHost(host) ?? '', allowed)) return undefined;
  return `${host} resolves to ${resolved}, the worker itself; correct the name, or add it to the worker's allowed hosts`;
}
