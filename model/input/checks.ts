import { RE2JS } from 're2js';
import type { z } from 'zod';
import { endpointFault } from '../checks/endpoint';
import { reasonOf, truncate } from '../runtime/text';
import { duration, fields, list, text, verbatim, whole } from './values';

const MAX_REGEX_LENGTH = 1000;
/** Matching holds up the worker for a time that grows with the compiled size, which counted repeats multiply. */
const MAX_REGEX_PROGRAM = 1200;

const endpoint = text('a URL such as "http://{{ .NodeIP }}:8080/ready"', endpointFault).describe(
  "An http or https URL, in which {{ .NodeIP }} stands for the node's address.",
);

const validStatusCodes = list(whole(100, 599)).optional().describe('The status codes that pass. Default: [200].');

// The value is never quoted: a likely mistake is to paste the key itself.
const variable = text('the name of an environment variable', (name) =>
  /^([A-Za-z_][-\w.]{0,127})?$/.test(name)
    ? undefined
    : "must be the name of one of the worker's environment variables, such as ROOT_CA; put the PEM text in that variable",
).optional();

export const tls = fields({
  rootCA: variable.describe("The variable with the authorities to trust. Default: the system's."),
  crt: variable.describe('The variable with the client certificate.'),
  key: variable.describe("The variable with the client certificate's key."),
})
  .refine(({ crt, key }) => !crt === !key, 'has only one of crt and key; give both, or neither')
  .optional()
  .describe('Names of environment variables of the worker, whose values are PEM text.');

function regexFault(pattern: string): string | undefined {
  if (pattern.length > MAX_REGEX_LENGTH) return `is too long; use at most ${MAX_REGEX_LENGTH} characters`;
  try {
    const size = RE2JS.compile(pattern).programSize();
    return size > MAX_REGEX_PROGRAM ? 'is too costly to match; use smaller counts in {n,m}, or + and *' : undefined;
  } catch (error) {
    return `${truncate(reasonOf(error), 160)}; use Go's syntax, which has no lookaround and no backreferences`;
  }
}

export const healthCheckSchema = fields({
  endpoint,
  waitPeriod: duration('zero').describe('How long the check may take to pass.'),
  validStatusCodes,
  regexMatch: verbatim
    .superRefine((pattern, context) => {
      const message = regexFault(pattern);
      if (message) context.addIssue({ code: 'custom', message });
    })
    .optional()
    .describe("A regular expression in Go's syntax, which must match somewhere in the body."),
  tls,
});

export const preTerminationCheckSchema = fields({
  triggerEndpoint: endpoint,
  validStatusCodes,
  tls,
  healthCheck: healthCheckSchema.describe('Passes when the node is ready to be drained.'),
});

export type HealthCheckSpec = z.output<typeof healthCheckSchema>;
export type PreTerminationCheckSpec = z.output<typeof preTerminationCheckSchema>;
