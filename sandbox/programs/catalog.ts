/** A conda-forge package at the version that the sandbox is tested with. */
export interface Package {
  name: string;
  version: string;
  /** Python packages get an environment each, because their dependencies conflict. */
  python?: boolean;
  /** Set if it is Debian's package instead, at whichever version the distribution has. `data` is under /usr/share. */
  debian?: { data: string };
}

/** Go's names for an operating system and a processor, which is how the makers label their releases. */
export interface Platform {
  os: string;
  arch: string;
}

export interface Release {
  url: string;
  /** Holds one SHA-256 digest, or lines of `digest  file`. */
  checksums: string;
  /** The program's path inside the archive. Left out when the download is the program itself. */
  member?: string;
}

export interface Program {
  package: Package;
  versionArgs: string[];
  /** Matches what a usable copy prints for `versionArgs`. */
  accepts: RegExp;
  /** The maker's own build, where there is one for the platform. */
  release?: (platform: Platform) => Release | undefined;
}

const TEMPORAL = '1.7.0';
const ETCD = '3.4.16';
const ALERTMANAGER = '0.25.0';
const HELM = '4.2.0';
const KUBERNETES = '1.34.3';

function kubernetesRelease(name: string, { os, arch }: Platform): Release {
  const url = `https://dl.k8s.io/release/v${KUBERNETES}/bin/${os}/${arch}/${name}`;
  return { url, checksums: `${url}.sha256` };
}

function controlPlane(name: string): Program {
  return {
    package: { name: 'kubernetes-server', version: KUBERNETES },
    versionArgs: ['--version'],
    accepts: /^Kubernetes v1\.34\./m,
    release: (platform) => (platform.os === 'linux' ? kubernetesRelease(name, platform) : undefined),
  };
}

const programs = {
  temporal: {
    package: { name: 'temporalio-cli', version: TEMPORAL },
    versionArgs: ['--version'],
    accepts: /^temporal version 1\.([7-9]|\d\d)\./m,
    release: ({ os, arch }) => {
      const base = `https://github.com/temporalio/cli/releases/download/v${TEMPORAL}`;
      const url = `${base}/temporal_cli_${TEMPORAL}_${os}_${arch}.tar.gz`;
      return { url, checksums: `${base}/checksums.txt`, member: 'temporal' };
    },
  },
  etcd: {
    package: { name: 'etcd', version: ETCD },
    versionArgs: ['--version'],
    accepts: /^etcd Version: 3\.[4-6]\./m,
    release: ({ os, arch }) => {
      if (os !== 'linux') return undefined;
      const base = `https://github.com/etcd-io/etcd/releases/download/v${ETCD}`;
      const folder = `etcd-v${ETCD}-${os}-${arch}`;
      return { url: `${base}/${folder}.tar.gz`, checksums: `${base}/SHA256SUMS`, member: `${folder}/etcd` };
    },
  },
  'kube-apiserver': controlPlane('kube-apiserver'),
  'kube-controller-manager': controlPlane('kube-controller-manager'),
  'kube-scheduler': controlPlane('kube-scheduler'),
  kubectl: {
    package: { name: 'kubernetes-client', version: KUBERNETES },
    versionArgs: ['version', '--client'],
    // Within one minor version of the server. A dispatcher is a wrapper that runs whichever kubectl it finds.
    accepts: /^Client Version: v1\.3[3-5]\.\d+(?!.*dispatcher)/m,
    release: (platform) => kubernetesRelease('kubectl', platform),
  },
  moto_server: {
    package: { name: 'moto', version: '5.1.22', python: true },
    // It cannot print its version.
    versionArgs: ['--help'],
    accepts: /^usage: moto_server/m,
  },
  aws: {
    package: { name: 'awscli', version: '2.36.47', python: true },
    versionArgs: ['--version'],
    // AWS_ENDPOINT_URL is honoured from 2.13. An older one would call the real AWS.
    accepts: /^aws-cli\/2\.(1[3-9]|[2-9]\d)\./m,
  },
  helm: {
    package: { name: 'kubernetes-helm', version: HELM },
    versionArgs: ['version', '--short'],
    accepts: /^v[34]\./m,
    release: ({ os, arch }) => {
      const url = `https://get.helm.sh/helm-v${HELM}-${os}-${arch}.tar.gz`;
      return { url, checksums: `${url}.sha256sum`, member: `${os}-${arch}/helm` };
    },
  },
  // The package has no promtool. The server itself refuses to start on a bad rule file.
  prometheus: {
    package: { name: 'prometheus', version: '2.34.0' },
    versionArgs: ['--version'],
    // conda-forge's build prints no number.
    accepts: /^prometheus, version ([23]\.| )/m,
  },
  alertmanager: {
    // conda-forge has none.
    package: { name: 'prometheus-alertmanager', version: ALERTMANAGER, debian: { data: 'prometheus/alertmanager' } },
    versionArgs: ['--version'],
    accepts: /^alertmanager, version 0\.(2[5-9]|[3-9]\d)\./m,
    release: ({ os, arch }) => {
      const base = `https://github.com/prometheus/alertmanager/releases/download/v${ALERTMANAGER}`;
      const folder = `alertmanager-${ALERTMANAGER}.${os}-${arch}`;
      return { url: `${base}/${folder}.tar.gz`, checksums: `${base}/sha256sums.txt`, member: `${folder}/alertmanager` };
    },
  },
  'docker-compose': {
    package: { name: 'docker-compose', version: '5.5.1' },
    versionArgs: ['version', '--short'],
    // conda-forge's build calls its version "dev".
    accepts: /^(v?[2-9]\.|dev$)/m,
  },
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof programs;

export const catalog: Record<ProgramName, Program> = programs;

/** What every sandbox needs. The rest of the catalog serves single tests. */
export const SANDBOX_PROGRAMS = [
  'temporal',
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubectl',
] as const satisfies ProgramName[];

export function condaSpecs(names: readonly ProgramName[]): string[] {
  const packages = names.map((name) => catalog[name].package).filter(({ debian }) => !debian);
  return [...new Set(packages.map(({ name, version }) => `${name}=${version}`))];
}
