import { z } from 'zod';
import { tls } from './checks';
import { shortName } from './gates';
import { fields, matching, oneOf, text } from './values';

// Where a worker reads health gates. No message here quotes a value, which may be a secret in the wrong place.

function urlFault(value: string): string | undefined {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) return 'must be an http or https URL';
  if (url.username + url.password !== '') return 'has credentials in it; use username and passwordFile instead';
  return /\/api\/v\d/.test(url.pathname) ? 'must end before /api, which the worker adds itself' : undefined;
}

const file = text('the path of a file', (path) => (path === '' ? 'is empty; give a path' : undefined)).optional();

const variable = text('the name of an environment variable', (name) =>
  /^[A-Za-z_]\w{0,127}$/.test(name) ? undefined : "must be the name of one of the worker's environment variables",
).optional();

const sourceFields = {
  type: oneOf('prometheus', 'alertmanager'),
  url: text('an http or https URL', urlFault),
  tenant: matching(/^[!-~]+$/, 'the id of a tenant', 200).optional(),
  bearerTokenFile: file,
  bearerTokenVariable: variable,
  username: matching(/^[^:\p{Cc}]+$/u, 'a name without a colon').optional(),
  passwordFile: file,
  passwordVariable: variable,
  sigV4Region: matching(/^[a-z]+(-[a-z]+)+-\d+$/, 'an AWS region').optional(),
  tls,
};

export const SOURCE_FIELDS = Object.keys(sourceFields);

const sourceSchema = fields(sourceFields).superRefine((source, context) => {
  const refuse = (message: string) => context.addIssue({ code: 'custom', message });
  const passwords = [source.passwordFile, source.passwordVariable].filter(Boolean).length;
  if ([source.bearerTokenFile, source.bearerTokenVariable, source.username, source.sigV4Region].filter(Boolean)[1]) {
    refuse('signs in in two ways; keep one of bearerTokenFile, bearerTokenVariable, username and sigV4Region');
  }
  if (passwords !== (source.username ? 1 : 0)) refuse('needs username and one of passwordFile and passwordVariable');
  if (source.tls && !/^https:/i.test(source.url)) refuse('has tls, and a URL that does not use it; write https://');
});

export const gateSourcesSchema = z.record(
  shortName,
  sourceSchema,
  'must be a name of lower-case letters, digits and "-"',
);

/** It names its secrets, and holds none. */
export type GateSource = z.output<typeof sourceSchema>;
export type SourceType = GateSource['type'];
