import type { GateProbe } from './health';

// A query or a matcher can name the cycle's nodes: `node=~"{{ .NewNodes }}"`.

export interface NamedNode {
  name: string;
  instanceId?: string;
  address?: string;
}

export type Side = 'New' | 'Old';

const FIELDS = { Nodes: 'name', Instances: 'instanceId', IPs: 'address' } as const;
const PLACEHOLDER = /\{\{\s*\.(New|Old)(Nodes|Instances|IPs)\s*\}\}/g;
const PATTERN_LITERAL = /[=!]~\s*"(?:[^"\\]|\\.)*"/g;

export function sidesNamedBy(gate: GateProbe): Side[] {
  const text = gate.kind === 'prometheus' ? gate.query : gate.kind === 'alertmanager' ? gate.match.join() : '';
  return [...text.matchAll(PLACEHOLDER)].map(([, side]) => side as Side);
}

export function placeholderFault(text: string): string | undefined {
  const unknown = /\{\{([\w .-]{0,40}\}\})?/.exec(text.replace(PLACEHOLDER, ''));
  if (unknown) {
    return `has the unknown placeholder ${unknown[0]}; use {{ .NewNodes }}, {{ .NewInstances }}, {{ .NewIPs }}, or the same with Old`;
  }
  const [stray] = text.replace(PATTERN_LITERAL, '').match(PLACEHOLDER) ?? [];
  return stray && `has ${stray} outside a regular expression in double quotes; write it like node=~"${stray}"`;
}

/** Each placeholder becomes a regular expression that matches exactly those nodes. */
export function fillPlaceholders(text: string, nodes: Record<Side, readonly NamedNode[]>): string {
  return text.replace(PLACEHOLDER, (_, side: Side, field: keyof typeof FIELDS) => {
    const names = nodes[side].flatMap((node) => node[FIELDS[field]] ?? []);
    // An empty group would match every series that lacks the label.
    return `(${names.map(escaped).join('|') || '.^'})`;
  });
}

/** For RE2, inside a quoted string: the string takes one backslash of each two. */
const escaped = (name: string) =>
  name.replace(/[^\w-]/gu, (sign) => (sign === '.' ? '\\\\.' : `\\\\x{${sign.codePointAt(0)?.toString(16) ?? ''}}`));
