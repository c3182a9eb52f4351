import { getCiphers } from 'node:tls';
import { type AuthOptions, DEFAULT_AUTH } from '../../api/auth/options.ts';
import type { CertificateFiles } from '../../api/certificates/files.ts';
import type { ServerSettings } from '../../api/server.ts';
import { DEFAULT_MAX_STREAMS } from '../../api/transport.ts';
import { formatDuration } from '../../support/duration.ts';
import { type Flag, type Flags, UsageError } from '../../support/flags.ts';
import { AUTOSCALER_KINDS } from '../registry.ts';

export interface ServerOptions extends ServerSettings {
  /** Undefined when the adapter is to make its own certificate. */
  certificateFiles: CertificateFiles | undefined;
}

const duration = (name: string, ms: number, help: string): Flag => ({
  name,
  value: 'DURATION',
  default: formatDuration(ms),
  help,
});
const proxyHeaders = (name: string, fallback: string | undefined, what: string): Flag => ({
  name: `requestheader-${name}`,
  value: 'LIST',
  default: fallback,
  help: `with --requestheader-client-ca-file: ${what}`,
});

export const serverFlags: readonly Flag[] = [
  { name: 'bind-address', value: 'IP', default: '0.0.0.0', help: 'the address to serve on; "::" for IPv6 as well' },
  { name: 'secure-port', value: 'PORT', default: '10250', help: 'the HTTPS port; 0 picks a free one' },
  { name: 'tls-cert-file', value: 'FILE', help: 'the serving certificate, reloaded when it changes' },
  { name: 'tls-private-key-file', value: 'FILE', help: 'the key of --tls-cert-file' },
  { name: 'tls-min-version', value: 'VERSION', default: 'VersionTLS12', help: 'VersionTLS12 or VersionTLS13' },
  { name: 'tls-cipher-suites', value: 'LIST', help: 'the TLS 1.2 cipher suites to offer, by their IANA names' },
  { name: 'disable-http2-serving', aliases: ['disable-http2'], help: 'serve HTTP/1.1 only' },
  {
    name: 'http2-max-streams-per-connection',
    value: 'N',
    default: String(DEFAULT_MAX_STREAMS),
    help: 'the most requests that one connection may have under way',
  },
  duration('shutdown-delay-duration', 0, 'how long to go on serving, unready, after SIGTERM'),
  { name: 'enable-custom-metrics-api', default: 'true', help: 'serve custom.metrics.k8s.io' },
  { name: 'enable-external-metrics-api', default: 'true', help: 'serve external.metrics.k8s.io' },
  { name: 'client-ca-file', value: 'FILE', help: "the CA of client certificates, instead of the cluster's" },
  { name: 'requestheader-client-ca-file', value: 'FILE', help: "the front proxy's CA, instead of the cluster's" },
  proxyHeaders('allowed-names', undefined, "the common names that the proxy's certificate may have; empty for any"),
  proxyHeaders('username-headers', 'x-remote-user', 'the headers that name the user'),
  proxyHeaders('uid-headers', undefined, "the headers that hold the user's UID"),
  proxyHeaders('group-headers', 'x-remote-group', "the headers that name the user's groups"),
  proxyHeaders('extra-headers-prefix', 'x-remote-extra-', "the prefixes of the headers with the user's extra fields"),
  { name: 'authentication-skip-lookup', help: 'do not read kube-system/extension-apiserver-authentication' },
  { name: 'authentication-tolerate-lookup-failure', help: 'become ready although that ConfigMap cannot be read' },
  duration('authentication-token-webhook-cache-ttl', DEFAULT_AUTH.tokenTtlMs, 'how long a TokenReview counts'),
  duration('authorization-webhook-cache-authorized-ttl', DEFAULT_AUTH.allowedTtlMs, 'how long a grant counts'),
  duration('authorization-webhook-cache-unauthorized-ttl', DEFAULT_AUTH.deniedTtlMs, 'how long a refusal counts'),
  duration('review-grace-period', DEFAULT_AUTH.graceMs, 'how much longer a grant counts while reviews cannot be made'),
  {
    name: 'authorization-wildcard',
    value: 'CALLERS',
    default: DEFAULT_AUTH.wildcard,
    help: 'for whom a grant of "*" stands for every metric: all, proxied (by the API server) or none',
  },
  {
    name: 'controller-user',
    value: 'NAME',
    help: 'another user name under which the HPA controller reads; repeatable',
  },
];

const TLS_VERSIONS = ['VersionTLS10', 'VersionTLS11', 'VersionTLS12', 'VersionTLS13'];
const TLS13_SUITE = /^TLS_(?:AES|CHACHA20)_/;
const RETIRED_SUITE = /_(?:RC4|3DES)_/;

function opensslName(suite: string): string {
  return suite
    .replace(/^TLS_(?:RSA_WITH_)?/, '')
    .replace(/WITH_|CBC_|(?<=POLY1305)_SHA256/g, '')
    .replace('AES_', 'AES')
    .replaceAll('_', '-');
}

/** As in Kubernetes, the suites of TLS 1.3 cannot be configured. */
function readCiphers(flags: Flags): string | undefined {
  const suites = flags
    .list('tls-cipher-suites')
    .map((suite) => suite.toUpperCase())
    .filter((suite) => !TLS13_SUITE.test(suite));
  if (suites.length === 0) return undefined;
  const usable = suites.filter((suite) => !RETIRED_SUITE.test(suite));
  const unknown = usable.find((suite) => !getCiphers().includes(opensslName(suite).toLowerCase()));
  if (unknown === undefined && usable.length > 0) return usable.map(opensslName).join(':');
  const fix = 'write names such as TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256';
  throw new UsageError(`--tls-cipher-suites cannot offer "${unknown ?? suites[0]}"; ${fix}`);
}

function readAuth(flags: Flags): AuthOptions {
  const headers = (name: string): string[] => {
    const given = flags.list(`requestheader-${name}`);
    const names = given.length > 0 ? given : [flags.text(`requestheader-${name}`) ?? []].flat();
    return names.map((header) => header.toLowerCase());
  };
  const caFile = flags.text('requestheader-client-ca-file');
  const frontProxy = {
    allowedNames: flags.list('requestheader-allowed-names'),
    headers: {
      username: headers('username-headers'),
      uid: headers('uid-headers'),
      group: headers('group-headers'),
      extraPrefixes: headers('extra-headers-prefix'),
    },
  };
  return {
    clientCaFile: flags.text('client-ca-file'),
    frontProxy: caFile ? { caFile, ...frontProxy } : undefined,
    skipLookup: flags.boolean('authentication-skip-lookup'),
    tolerateLookupFailure: flags.boolean('authentication-tolerate-lookup-failure'),
    tokenTtlMs: flags.duration('authentication-token-webhook-cache-ttl') ?? 0,
    allowedTtlMs: flags.duration('authorization-webhook-cache-authorized-ttl') ?? 0,
    deniedTtlMs: flags.duration('authorization-webhook-cache-unauthorized-ttl') ?? 0,
    graceMs: flags.duration('review-grace-period') ?? 0,
    wildcard: flags.choice('authorization-wildcard', ['all', 'proxied', 'none']) ?? DEFAULT_AUTH.wildcard,
    // A user name may hold commas, so it is not split.
    controllerUsers: flags.all('controller-user').filter(Boolean),
    controllerNameParts: AUTOSCALER_KINDS.flatMap(({ controllerName }) => controllerName ?? []),
  };
}

export function readServerOptions(flags: Flags): ServerOptions {
  const [certFile, keyFile] = [flags.text('tls-cert-file'), flags.text('tls-private-key-file')];
  if (!certFile !== !keyFile) throw new UsageError('--tls-cert-file and --tls-private-key-file go together; set both');
  const port = flags.number('secure-port', 0, 65_535) ?? 0;
  if (!Number.isInteger(port)) throw new UsageError(`--secure-port cannot be "${port}"; write a whole number`);
  const apis = {
    custom: flags.boolean('enable-custom-metrics-api'),
    external: flags.boolean('enable-external-metrics-api'),
  };
  if (!apis.custom && !apis.external) {
    throw new UsageError('--enable-custom-metrics-api and --enable-external-metrics-api are both false; enable one');
  }
  return {
    bindAddress: flags.text('bind-address') ?? '',
    port,
    apis,
    certificateFiles: certFile && keyFile ? { certFile, keyFile } : undefined,
    auth: readAuth(flags),
    shutdownDelayMs: flags.duration('shutdown-delay-duration'),
    transport: {
      minVersion: flags.choice('tls-min-version', TLS_VERSIONS) === 'VersionTLS13' ? 'TLSv1.3' : 'TLSv1.2',
      ciphers: readCiphers(flags),
      maxStreams: Math.floor(flags.number('http2-max-streams-per-connection', 0, 100_000) ?? 0),
      disableHttp2: flags.boolean('disable-http2-serving'),
    },
  };
}
