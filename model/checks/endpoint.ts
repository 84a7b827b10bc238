const PLACEHOLDER = /\{\{(?:-\s)?\s*\.NodeIP\s*(?:\s-)?\}\}/g;
const MAX_ENDPOINT_LENGTH = 2048;

/** Puts a node's address in place of `{{ .NodeIP }}`. As a URL's host, an IPv6 address gets its brackets. */
export function fillEndpoint(endpoint: string, address: string): string {
  return endpoint.replace(PLACEHOLDER, (_, offset: number) => {
    const isHost = /^\w+:\/\/([^/?#]*@)?$/.test(endpoint.slice(0, offset));
    return isHost && address.includes(':') ? `[${address}]` : address;
  });
}

/** What is wrong with an endpoint, if anything. It never quotes the URL, which may hold credentials. */
export function endpointFault(endpoint: string): string | undefined {
  if (endpoint.length > MAX_ENDPOINT_LENGTH) return `is too long; use at most ${MAX_ENDPOINT_LENGTH} characters`;
  const urls = ['192.0.2.1', '2001:db8::1'].map((address) => fillEndpoint(endpoint, address));
  const unknown = /\{\{([\w .-]{0,40}\}\})?/.exec(urls.join());
  if (unknown) return `has the unknown placeholder ${unknown[0]}; the only one is {{ .NodeIP }}`;
  if (!/^https?:\/\/[^/]/i.test(endpoint)) return 'must start with http:// or https:// and a host';
  if (urls.some((url) => URL.canParse(url))) return undefined;
  return 'is not a valid URL; write it like "http://{{ .NodeIP }}:8080/ready"';
}
