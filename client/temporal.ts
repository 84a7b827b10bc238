import { readFileSync } from 'node:fs';
import { defaultPayloadConverter, type WorkflowClientInterceptor } from '@temporalio/client';
import { ASKED_AGAIN, EARLY_QUERY } from '../model/runtime/early-query';
import { SettingsError } from './errors';

/** The shape that both Temporal's client and its worker take as `tls`. */
export interface TlsSettings {
  serverNameOverride?: string;
  serverRootCACertificate?: Buffer;
  clientCertPair?: { crt: Buffer; key: Buffer };
}

export interface TemporalSettings {
  address: string;
  namespace: string;
  /** `false` is explicit, because the SDK turns TLS on by itself when it is given an API key. */
  tls?: TlsSettings | false;
  apiKey?: string;
}

/** Lets a channel take the most that Temporal sends. gRPC's default of 4 MB is less than a page of a large cycle's history. */
export const LARGE_REPLIES = { 'grpc.max_receive_message_length': 128 * 1024 * 1024 };

const askAgainIfEarly: WorkflowClientInterceptor = {
  query: (input, next) =>
    next(input).catch((error: unknown) => {
      if (!(error instanceof Error && error.message.includes(EARLY_QUERY))) throw error;
      return next({ ...input, headers: { ...input.headers, [ASKED_AGAIN]: defaultPayloadConverter.toPayload(true) } });
    }),
};

/** For every client that queries a workflow of noderoll's. */
export const CLIENT_INTERCEPTORS = { workflow: [askAgainIfEarly] };

type Env = Readonly<Record<string, string | undefined>>;

/** Reads the variables that the Temporal CLI reads. An empty variable counts as unset. */
export function temporalSettings(env: Env = process.env): TemporalSettings {
  const apiKey = firstSet(env, 'TEMPORAL_API_KEY')?.value;
  const tls = tlsSettings(env, apiKey !== undefined);
  return {
    address: firstSet(env, 'TEMPORAL_ADDRESS')?.value ?? 'localhost:7233',
    namespace: firstSet(env, 'TEMPORAL_NAMESPACE')?.value ?? 'default',
    ...(tls !== undefined && { tls }),
    ...(apiKey !== undefined && { apiKey }),
  };
}

function tlsSettings(env: Env, hasApiKey: boolean): TlsSettings | false | undefined {
  const wanted = readSwitch(env, 'TEMPORAL_TLS');
  if (wanted === false) return false;
  if (readSwitch(env, 'TEMPORAL_TLS_DISABLE_HOST_VERIFICATION')) {
    throw new SettingsError(
      "TEMPORAL_TLS_DISABLE_HOST_VERIFICATION is not supported: set TEMPORAL_TLS_SERVER_NAME to the name in the server's certificate",
    );
  }
  const crt = readPem(env, 'TEMPORAL_TLS_CLIENT_CERT', 'TEMPORAL_TLS_CERT');
  const key = readPem(env, 'TEMPORAL_TLS_CLIENT_KEY', 'TEMPORAL_TLS_KEY');
  if (!crt !== !key) {
    const missing = `TEMPORAL_TLS_CLIENT_${crt ? 'KEY' : 'CERT'}`;
    throw new SettingsError(`Mutual TLS needs a certificate and its key: set ${missing}_PATH or ${missing}_DATA too`);
  }
  const authority = readPem(env, 'TEMPORAL_TLS_SERVER_CA_CERT', 'TEMPORAL_TLS_CA');
  const serverName = firstSet(env, 'TEMPORAL_TLS_SERVER_NAME')?.value;
  const tls: TlsSettings = {
    ...(crt && key && { clientCertPair: { crt, key } }),
    ...(authority && { serverRootCACertificate: authority }),
    ...(serverName !== undefined && { serverNameOverride: serverName }),
  };
  return wanted || hasApiKey || Object.keys(tls).length > 0 ? tls : undefined;
}

/** PEM text is given in place or as a path, under the present name or the one that older Temporal CLIs read. */
function readPem(env: Env, name: string, olderName: string): Buffer | undefined {
  const data = firstSet(env, `${name}_DATA`, `${olderName}_DATA`);
  const path = firstSet(env, `${name}_PATH`, olderName);
  if (data && path) throw new SettingsError(`Set ${data.name} or ${path.name}, not both`);
  if (!path) return data && Buffer.from(data.value);
  try {
    return readFileSync(path.value);
  } catch (cause) {
    throw new SettingsError(`${path.name} cannot be read: ${(cause as Error).message}`, { cause });
  }
}

function readSwitch(env: Env, name: string): boolean | undefined {
  const value = firstSet(env, name)?.value;
  if (value === undefined) return undefined;
  if (/^(1|t|true)$/i.test(value)) return true;
  if (/^(0|f|false)$/i.test(value)) return false;
  throw new SettingsError(`${name} must be true or false, not "${value}"`);
}

function firstSet(env: Env, ...names: string[]): { name: string; value: string } | undefined {
  return names.map((name) => ({ name, value: env[name] ?? '' })).find(({ value }) => value !== '');
}
