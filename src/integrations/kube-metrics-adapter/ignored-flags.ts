import { ignoredFlags } from '../../support/ignored-flags.ts';

export const IGNORED_FLAGS = [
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
