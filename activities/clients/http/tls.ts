import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { TlsNames } from '../../../model/cycle/request';
import { CheckRefused } from './refused';

export type Environment = Readonly<Record<string, string | undefined>>;

export interface TlsMaterial {
  ca?: string;
  cert?: string;
  key?: string;
}

/** Reads the PEM text that `names` point to. A request can name any variable, so no error shows a value. */
export function readTls(names: TlsNames, env: Environment): TlsMaterial {
  function read<T>(field: keyof TlsNames, what: string, parse: (pem: string) => T) {
    const name = names[field];
    if (!name) return undefined;
    const refusal = (fault: string) =>
      new CheckRefused(`tls.${field} names the variable ${name}, which ${fault}; set it to ${what} on every worker`);
    const pem = Object.hasOwn(env, name) ? env[name] : undefined;
    if (!pem) throw refusal('is not set');
    try {
      return { pem, parsed: parse(pem) };
    } catch {
      throw refusal('holds something else');
    }
  }

  const ca = read('rootCA', 'the PEM text of one or more certificates', certificatesIn);
  const cert = read('crt', 'the PEM text of a certificate', certificatesIn);
  const key = read('key', 'the PEM text of an unencrypted private key', (pem) =>
    // Without a passphrase, OpenSSL may ask the terminal for one.
    createPrivateKey({ key: pem, passphrase: '' }),
  );
  if (!cert !== !key) throw new CheckRefused('tls has only one of crt and key; give both, or neither');
  if (key && !cert?.parsed[0]?.checkPrivateKey(key.parsed)) {
    throw new CheckRefused(
      `the key in ${names.key ?? ''} is not that of the certificate in ${names.crt ?? ''}; set a matching pair`,
    );
  }
  return { ca: ca?.pem, cert: cert?.pem, key: key?.pem };
}

/** Node skips what it cannot read in a list of authorities, which would show only as a failed handshake. */
function certificatesIn(pem: string): X509Certificate[] {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g);
  if (!blocks) throw new Error('no certificate');
  return blocks.map((block) => new X509Certificate(block));
}
