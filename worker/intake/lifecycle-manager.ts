import { ConfigError } from '../config';

type Flags = Record<string, string>;

interface Inherited {
  /** It may be given with no value. */
  isSwitch?: boolean;
  /** Our flags that say the same, or why there are none. */
  means: ((value: string) => Flags) | string;
}

/** The flags of `lifecycle-manager serve` that are not also ours. */
export const INHERITED: Record<string, Inherited> = {
  localMode: { means: (kubeconfig): Flags => (kubeconfig === '' ? {} : { kubeconfig }) },
  drainTimeoutUnknown: { means: (time) => ({ unreachable: /^\d+$/.test(time) ? `${time}s` : time }) },
  withDeregister: {
    isSwitch: true,
    means(value): Flags {
      if (!/^(true|false)$/i.test(value)) throw new ConfigError(['--with-deregister must be true or false']);
      return /^false$/i.test(value) ? { deregister: 'off' } : {};
    },
  },
  kubectlPath: { means: 'the worker talks to the API server itself' },
  drainTimeout: { means: 'a drain goes on until its deadline, which --max-time-to-process sets' },
  drainRetries: { means: 'a drain keeps trying until its deadline' },
  drainInterval: { means: 'a blocked eviction is tried again when its budget changes' },
  maxTerminationGracePeriod: { means: 'a pod gets its own grace period, or the time left before the deadline' },
  refreshExpiredCredentials: { isSwitch: true, means: 'the AWS SDK renews credentials that carry an expiry time' },
};

/** Puts our flags in place of lifecycle-manager's. One of ours wins over one of theirs. */
export function translate(given: Flags): { flags: Flags; unused: { name: string; why: string }[] } {
  const present = Object.entries(INHERITED).flatMap(([name, { means }]) => {
    const value = given[name];
    return value === undefined ? [] : { name, means, value };
  });
  const meant = present.flatMap(({ means, value }) => (typeof means === 'string' ? [] : Object.entries(means(value))));
  return {
    flags: { ...Object.fromEntries(meant), ...given, ...(given.logLevel === 'warning' && { logLevel: 'warn' }) },
    unused: present.flatMap(({ name, means }) => (typeof means === 'string' ? { name, why: means } : [])),
  };
}
