import type { Labels, Taint } from '../kubernetes/types';

/** What a launch template's user data tells an instance's kubelet. */
export interface Bootstrap {
  labels: Labels;
  /** Start-up taints, written `key=value:Effect` or `key:Effect`. */
  taints: string[];
  /** The Node's name, in which `{id}` stands for the instance id. Default: the private DNS name. */
  nodeName?: string;
  /** From boot until the Node registers. Default 0; Infinity for an instance of another cluster. */
  registerMs?: number;
  /** From registration until the start-up taints are removed. Default: they stay. */
  untaintMs?: number;
}

/** Writes the kubelet's real flags as on EKS, and what only the sandbox understands as shell variables. */
export function writeUserData({ labels, taints, nodeName, registerMs, untaintMs }: Bootstrap): string {
  const setting = (name: string, value: string | number | undefined) =>
    value === undefined || value === '' ? [] : [`${name}=${value}`];
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  const flags = [
    ...setting('--node-labels', pairs.join(',')),
    ...setting('--register-with-taints', taints.join(',')),
    ...setting('--hostname-override', nodeName),
  ];
  return [
    '#!/bin/bash',
    ...setting('SANDBOX_REGISTER_MS', registerMs),
    ...setting('SANDBOX_UNTAINT_MS', untaintMs),
    `/etc/eks/bootstrap.sh sandbox --kubelet-extra-args '${flags.join(' ')}'`,
  ].join('\n');
}

export function readUserData(userData: string): Bootstrap {
  const setting = (name: string) => new RegExp(`${name}=([^\\s'"]+)`).exec(userData)?.[1];
  const list = (name: string) => setting(name)?.split(',') ?? [];
  return {
    labels: Object.fromEntries(list('--node-labels').map(splitPair)),
    taints: list('--register-with-taints'),
    nodeName: setting('--hostname-override'),
    registerMs: readMilliseconds(setting('SANDBOX_REGISTER_MS')),
    untaintMs: readMilliseconds(setting('SANDBOX_UNTAINT_MS')),
  };
}

export function readTaint(text: string): Taint {
  const [pair = '', effect = 'NoSchedule'] = text.split(':');
  const [key, value] = splitPair(pair);
  return value ? { key, value, effect } : { key, effect };
}

/** A number, or `never`. Anything else is as if nothing had been written. */
export function readMilliseconds(text: string | undefined): number | undefined {
  const value = text === 'never' ? Infinity : Number(text);
  return value >= 0 ? value : undefined;
}

function splitPair(pair: string): [string, string] {
  const [key = '', value = ''] = pair.split('=');
  return [key, value];
}
