// Writes just enough X.509 for the tests, so that they need no openssl and the repository holds no keys.
import { generateKeyPairSync, type KeyObject, randomBytes, sign, X509Certificate } from 'node:crypto';
import { isIPv4 } from 'node:net';

export interface Identity {
  cert: string;
  key: string;
}

export interface Authority {
  /** The authority's own certificate, as PEM text. */
  cert: string;
  /** A certificate for a server or a client. `hosts` are names and IPv4 addresses. */
  issue(hosts: string[], options?: { expired?: boolean }): Identity;
}

const DAY = 24 * 60 * 60 * 1000;

function der(tag: number, ...parts: Buffer[]) {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const objectId = (hex: string) => der(0x06, Buffer.from(hex, 'hex'));
const utcTime = (ms: number) =>
  der(0x17, Buffer.from(`${new Date(ms).toISOString().replace(/\D/g, '').slice(2, 14)}Z`));
const commonName = (name: string) => sequence(der(0x31, sequence(objectId('550403'), der(0x0c, Buffer.from(name)))));
const hostName = (host: string) =>
  isIPv4(host) ? der(0x87, Buffer.from(host.split('.').map(Number))) : der(0x82, Buffer.from(host));
const subjectAltName = (hosts: string[]) => sequence(objectId('551d11'), der(0x04, sequence(...hosts.map(hostName))));

const ECDSA_WITH_SHA256 = sequence(objectId('2a8648ce3d040302'));
const IS_AUTHORITY = sequence(objectId('551d13'), der(0x04, sequence(der(0x01, Buffer.from([0xff])))));
const VERSION_3 = der(0xa0, der(0x02, Buffer.from([2])));

const newKeys = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });

export function createAuthority(): Authority {
  const name = `test authority ${randomBytes(4).toString('hex')}`;
  const own = newKeys();

  function certify(subject: string, publicKey: KeyObject, extension: Buffer, until = Date.now() + DAY) {
    const signed = sequence(
      VERSION_3,
      der(0x02, Buffer.from([1]), randomBytes(8)),
      ECDSA_WITH_SHA256,
      commonName(name),
      sequence(utcTime(Date.now() - 2 * DAY), utcTime(until)),
      commonName(subject),
      publicKey.export({ type: 'spki', format: 'der' }),
      der(0xa3, sequence(extension)),
    );
    const signature = der(0x03, Buffer.from([0]), sign('sha256', signed, own.privateKey));
    return new X509Certificate(sequence(signed, ECDSA_WITH_SHA256, signature)).toString();
  }

  return {
    cert: certify(name, own.publicKey, IS_AUTHORITY),
    issue(hosts, { expired = false } = {}) {
      const { publicKey, privateKey } = newKeys();
      return {
        cert: certify(hosts[0], publicKey, subjectAltName(hosts), expired ? Date.now() - DAY : undefined),
        key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
      };
    },
  };
}
