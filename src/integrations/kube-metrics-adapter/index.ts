import { join } from 'node:path';
import type { Assembly, AssemblyContext, Feature } from '../../app/feature.ts';
import type { BackendAuth } from '../../net/backend.ts';
import { makeBackend } from '../../net/make-backend.ts';
import { createInfluxdbCollector } from '../../sources/influxdb/collector.ts';
import { createNakadiCollector } from '../../sources/nakadi/collector.ts';
import { createRequestsPerSecondCollector } from '../../sources/requests-per-second/collector.ts';
import { createSkipperCollector, type RoutingKind } from '../../sources/skipper/collector.ts';
import { SKIPPER_COUNTER } from '../../sources/skipper/rate-query.ts';
import { createZmonCollector } from '../../sources/zmon/collector.ts';
import { type Flag, type Flags, UsageError, usage } from '../../support/flags.ts';
import { ignoredFlags, logIgnoredFlags } from '../../support/ignored-flags.ts';
import { isPlainMetricName } from '../../support/prometheus-names.ts';

const FLAGS: readonly Flag[] = [
  { name: 'skipper-ingress-metrics', help: "serve Object metrics of Ingresses from skipper's request counts" },
  { name: 'skipper-routegroup-metrics', help: "serve Object metrics of RouteGroups from skipper's request counts" },
  {
    name: 'skipper-backends-annotation',
    value: 'KEY',
    help: 'an Ingress annotation that maps backends to percentages of its traffic; repeatable',
  },
  {
    name: 'external-rps-metric-name',
    value: 'NAME',
    default: SKIPPER_COUNTER,
    help: 'the Prometheus counter behind requests-per-second metrics',
  },
  { name: 'influxdb-address', value: 'URL', help: 'the default InfluxDB 2' },
  {
    name: 'influxdb-token',
    value: 'TOKEN',
    help: 'the token of --influxdb-address, which every namespace can then use; make it read-only',
  },
  { name: 'influxdb-org', value: 'NAME', help: 'the default InfluxDB organization' },
  { name: 'zmon-kariosdb-endpoint', aliases: ['zmon-kairosdb-endpoint'], value: 'URL', help: "ZMON's KairosDB" },
  { name: 'zmon-token-name', value: 'NAME', default: 'zmon', help: "ZMON's token in --credentials-dir" },
  { name: 'nakadi-endpoint', value: 'URL', help: 'the default Nakadi' },
  { name: 'nakadi-token-name', value: 'NAME', default: 'nakadi', help: "Nakadi's token in --credentials-dir" },
  { name: 'token', value: 'TOKEN', help: 'a bearer token for ZMON and Nakadi, in place of --credentials-dir' },
  {
    name: 'credentials-dir',
    value: 'DIR',
    default: '/meta/credentials',
    help: 'holds NAME-token-secret and NAME-token-type for ZMON and Nakadi; they are read again when they change',
  },
];

const IGNORED = [
  ignoredFlags('requests-per-second metrics are always on', 'external-rps-metrics'),
  ignoredFlags("another adapter's autoscalers never get Events", 'disregard-incompatible-hpas'),
  ignoredFlags('a value expires at its max-age', 'garbage-collector-interval='),
  ignoredFlags('autoscalers are watched', 'resource-update-interval='),
  ignoredFlags('objects are watched, and writes have their own budget', 'kube-client-qps=', 'kube-client-burst='),
  ignoredFlags('use --tls-cert-file and --tls-private-key-file', 'tls-sni-cert-key='),
  ignoredFlags("Node's own curves are used", 'tls-curve-preferences='),
  ignoredFlags('the port is never shared', 'permit-port-sharing', 'permit-address-sharing'),
  ignoredFlags('no profiles are served', 'profiling', 'contention-profiling', 'debug-socket-path='),
  ignoredFlags('reads are answered from memory, without queues', 'enable-priority-and-fairness'),
  ignoredFlags('--kubeconfig is used for every call', 'authentication-kubeconfig=', 'authorization-kubeconfig='),
  ignoredFlags('only the health checks are open to all', 'authorization-always-allow-paths='),
  ignoredFlags('the log is never written to a file', 'log_dir=', 'log_file=', 'log_file_max_size=', 'one_output'),
  ignoredFlags('the log has one stream', 'logtostderr', 'alsologtostderr', 'stderrthreshold=', 'log-flush-frequency='),
  ignoredFlags('the log is JSON lines', 'add_dir_header', 'skip_headers', 'skip_log_headers', 'log_backtrace_at='),
  ignoredFlags('the log has one level', 'vmodule='),
].flat();

/** The login for ZMON and Nakadi. */
function platformToken(flags: Flags, nameFlag: string): BackendAuth {
  const token = flags.text('token');
  if (token) return { type: 'bearer', token };
  const prefix = join(flags.text('credentials-dir') ?? '', `${flags.text(nameFlag)}-token`);
  return { type: 'bearer', token: { file: `${prefix}-secret` }, scheme: { file: `${prefix}-type` } };
}

function offerBackends(context: AssemblyContext): void {
  const { flags } = context;
  const influxToken = flags.text('influxdb-token');
  const sources: [key: string, flag: string, auth: BackendAuth | undefined][] = [
    ['influxdb', 'influxdb-address', influxToken ? { type: 'bearer', token: influxToken } : undefined],
    ['zmon', 'zmon-kariosdb-endpoint', platformToken(flags, 'zmon-token-name')],
    ['nakadi', 'nakadi-endpoint', platformToken(flags, 'nakadi-token-name')],
  ];
  for (const [key, flag, auth] of sources) {
    const url = flags.text(flag);
    if (!url) continue;
    const backend = usage(flag, () => makeBackend({ name: `--${flag}`, owner: 'operator', urls: [url], auth }));
    context.setDefaultBackend(key, backend);
  }
}

function assemble(context: AssemblyContext): Assembly {
  const { flags, services } = context;
  logIgnoredFlags(IGNORED, flags, services.logger);
  offerBackends(context);
  const counter = flags.text('external-rps-metric-name') ?? SKIPPER_COUNTER;
  if (!isPlainMetricName(counter)) {
    throw new UsageError(`--external-rps-metric-name cannot be "${counter}"; write the name of a Prometheus metric`);
  }
  const kinds = (['Ingress', 'RouteGroup'] satisfies RoutingKind[]).filter((kind) =>
    flags.boolean(`skipper-${kind.toLowerCase()}-metrics`),
  );
  const weightAnnotations = flags.all('skipper-backends-annotation');
  return {
    collectors: [
      ...(kinds.length > 0 ? [createSkipperCollector(services, { kinds, weightAnnotations })] : []),
      createRequestsPerSecondCollector(services, counter),
      createInfluxdbCollector(services, flags.text('influxdb-org')),
      createZmonCollector(services),
      createNakadiCollector(services),
    ],
  };
}

export const kubeMetricsAdapter: Feature = { flags: [...FLAGS, ...IGNORED], assemble };
