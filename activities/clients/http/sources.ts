import { readFileSync } from 'node:fs';
import type { GateSource, SourceType } from '../../../model/input/gate-sources';
import { some } from '../../../model/runtime/text';
import { fieldOf, textOf } from '../../../model/status/interventions';
import type { AwsClients } from '../aws/clients';
import { describeFailure, readBody, send } from './exchange';
import { type Environment, readTls, type TlsMaterial } from './tls';

const MOST_MEBIBYTES = 16;

/** A source, by its type and its name. Default: the one that is named after its type. */
export interface SourceRef {
  kind: SourceType;
  source?: string;
}

interface Question {
  path: string;
  /** They go in a form if there is one, since a query that names every node is too long for a URL. */
  params?: URLSearchParams;
  asForm?: boolean;
}

/** Files are read for each request, so that a secret can be rotated. No error shows one. */
export function credentialsOf(source: GateSource, env: Environment): { authorization?: string; tls: TlsMaterial } {
  function secret(field: 'bearerToken' | 'password'): string | undefined {
    const [file, variable] = [source[`${field}File`], source[`${field}Variable`]];
    if (!file && !variable) return undefined;
    const value = (file ? readOrNothing(file) : env[variable ?? ''])?.trim();
    if (value && (field === 'password' || /^[!-~]+$/.test(value))) return value;
    const what = field === 'password' ? 'the password' : 'a token of one word';
    throw new Error(`${field}${file ? 'File must name a file' : 'Variable must name a variable'} that holds ${what}`);
  }
  const [token, password] = [secret('bearerToken'), secret('password')];
  const basic = password && `Basic ${Buffer.from(`${source.username ?? ''}:${password}`).toString('base64')}`;
  return { authorization: token ? `Bearer ${token}` : basic, tls: readTls(source.tls ?? {}, env) };
}

function readOrNothing(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return undefined;
  }
}

/** The Prometheus and Alertmanager servers that the worker's settings name. A request can reach no other. */
export class Sources {
  private readonly sources: Map<string, GateSource>;

  constructor(
    sources: Record<string, GateSource>,
    private readonly env: Environment,
    private readonly aws: Pick<AwsClients, 'cloudWatch'>,
  ) {
    this.sources = new Map(Object.entries(sources));
  }

  get all(): Required<SourceRef>[] {
    return [...this.sources].map(([source, { type }]) => ({ kind: type, source }));
  }

  /** Why there is no such source, and the mend. */
  whyMissing({ kind, source = kind }: SourceRef): string | undefined {
    if (this.sources.get(source)?.type === kind) return undefined;
    const others = this.all.flatMap((each) => (each.kind === kind ? each.source : []));
    const mend = source === kind ? `Give it --${kind}-url` : 'Add it to gateSources';
    const alternative = others.length > 0 ? `, or set source to one of ${some(others, 10)}` : '';
    return `the worker has no ${kind} source${source === kind ? '' : ` named ${source}`}. ${mend}${alternative}`;
  }

  /** The answer as JSON. An error's message is fit for a history. */
  async ask(ref: SourceRef, { path, params, asForm }: Question, signal: AbortSignal): Promise<unknown> {
    const name = ref.source ?? ref.kind;
    const source = this.sources.get(name);
    if (source?.type !== ref.kind) throw new Error(this.whyMissing(ref));
    const url = new URL(source.url);
    url.pathname = url.pathname.replace(/\/*$/, path);
    if (!asForm) for (const [key, value] of params ?? []) url.searchParams.append(key, value);
    // A signature reads "+" as itself, and a server as a space.
    url.search = url.search.replaceAll('+', '%20');

    const { authorization, tls } = credentialsOf(source, this.env);
    const call = {
      method: asForm ? ('POST' as const) : ('GET' as const),
      url,
      body: asForm ? params?.toString() : undefined,
      headers: {
        ...(asForm && { 'content-type': 'application/x-www-form-urlencoded' }),
        ...(authorization && { authorization }),
        ...(source.tenant && { 'x-scope-orgid': source.tenant }),
      },
    };
    const headers = source.sigV4Region ? await this.signed(call, source.sigV4Region) : call.headers;
    let status: number | undefined, text: string | undefined;
    try {
      const response = await send({ ...call, headers, tls, allowed: 'any' }, signal);
      [status, text] = [response.statusCode, await readBody(response, MOST_MEBIBYTES * 2 ** 20)];
    } catch (error) {
      throw new Error(`${name} did not answer: ${describeFailure(error)}`, { cause: error });
    }
    if (text === undefined) throw new Error(`${name} answered with more than ${MOST_MEBIBYTES} MiB; ask for less`);
    const answer = jsonOrNothing(text);
    if (status !== 200) throw new Error(`${name} answered ${status ?? 0}${explanationOf(status, answer)}`);
    return answer;
  }

  /** For Amazon Managed Service for Prometheus, with the worker's own AWS credentials. */
  private async signed(
    { url, headers, ...call }: { method: string; url: URL; body?: string; headers: Record<string, string> },
    signingRegion: string,
  ): Promise<Record<string, string>> {
    const { protocol, hostname, host, pathname: path, searchParams } = url;
    const query = Object.fromEntries([...searchParams.keys()].map((key) => [key, searchParams.getAll(key)]));
    const signer = await this.aws.cloudWatch.config.signer();
    const request = { ...call, protocol, hostname, path, query, headers: { ...headers, host } };
    return (await signer.sign(request, { signingService: 'aps', signingRegion })).headers;
  }
}

function jsonOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Only the API's own errors are quoted. A proxy's page may repeat the credentials that it was sent. */
function explanationOf(status: number | undefined, answer: unknown): string {
  if (status === 401 || status === 403) return ": it does not accept the worker's credentials";
  if (status === 404) return ": check the source's URL";
  if (fieldOf(answer, 'errorType')) return `: ${textOf(answer, 'error') ?? ''}`;
  return status === 400 && typeof answer === 'string' ? `: ${answer}` : '';
}
