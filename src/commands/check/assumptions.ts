// Files say nothing of the adapter that will serve them, so what its flags would provide is taken as given.

import { assemblyFlags } from '../../app/assemble.ts';
import type { BackendLookup, Outcome } from '../../definitions/definition.ts';
import type { Backend } from '../../net/backend.ts';
import { makeBackend } from '../../net/make-backend.ts';
import type { Environment } from '../../support/environment.ts';
import { MetricError } from '../../support/errors.ts';
import { Flags } from '../../support/flags.ts';
import { own } from '../../support/records.ts';
import type { Advice } from './findings.ts';
import { type InputObject, isChecked } from './input-object.ts';

const SOURCES: Record<string, (detail: string) => [source: string, setting: string]> = {
  prometheus: (alias) =>
    alias
      ? [`the Prometheus "${alias}"`, `--additional-prometheus-server=${alias}=URL`]
      : ['a default Prometheus', '--prometheus-server, or a default ClusterMetricBackend'],
  datadog: () => ['Datadog keys', 'DD_API_KEY and DD_APP_KEY'],
  influxdb: () => ['a default InfluxDB', '--influxdb-address'],
  zmon: () => ['a ZMON', '--zmon-kariosdb-endpoint'],
  nakadi: () => ['a default Nakadi', '--nakadi-endpoint'],
  sqs: (region) => [`an AWS identity in ${region}`, `--aws-external-metrics --aws-region=${region}`],
};

const SWITCHED_ON: Record<string, [source: string, setting: string]> = {
  'scaling-schedule': ['ScalingSchedules switched on', '--scaling-schedule'],
  skipper: ['the skipper collector switched on', '--skipper-ingress-metrics or --skipper-routegroup-metrics'],
};

export const SKIPPER_FLAGS = ['skipper-ingress-metrics', 'skipper-routegroup-metrics'];

function assumption(source: string, setting: string): Advice {
  return { what: `the adapter is assumed to have ${source}`, fix: `it needs ${setting}` };
}

/** The same flags, without those in `dropped`, and with `added` where the user has not said otherwise. */
export function changeFlags(flags: Flags, dropped: readonly string[], added: readonly string[]): Flags {
  const kept = assemblyFlags.filter(({ name }) => !dropped.includes(name));
  const given = kept.flatMap(({ name }) => flags.all(name).map((value) => `--${name}=${value}`));
  return new Flags(assemblyFlags, [...added, ...given]);
}

/** Made-up values for the templates in Datadog queries. They must never be used to collect. */
export function assumeTemplates(
  entries: readonly InputObject[],
  env: Environment,
): { added: string[]; env: Environment } {
  const text = JSON.stringify(entries.filter(isChecked).map(({ object }) => object));
  const names = [...text.matchAll(/%%env_(?!DD_A(?:PI|PP)_KEY)(\w+)%%/g)].flatMap(([, name]) => name ?? []);
  return {
    added: ['--datadog-cluster-name=assumed', ...names.map((name) => `--datadog-template-env=${name}`)],
    env: { ...env, ...Object.fromEntries(names.map((name) => [name, 'assumed'])) },
  };
}

/** Stands in for the operator's sources, and remembers for which. */
export class Assumptions {
  readonly #flags: Flags;
  readonly #byBackend = new Map<string, Advice>();

  /** `flags` are the user's own. */
  constructor(flags: Flags) {
    this.#flags = flags;
  }

  wrap(real: BackendLookup): BackendLookup {
    return {
      named: (namespace, name, collector) => this.#admitted(namespace, () => real.named(namespace, name, collector)),
      default: (namespace, key) => this.#admitted(namespace, () => real.default(namespace, key)) ?? this.#source(key),
    };
  }

  /** What a metric's validity rests on. */
  behind({ definition }: Outcome): Advice[] {
    if (!definition) return [];
    const { collector, plan } = definition;
    const switched = own(SWITCHED_ON, collector);
    const isGiven = (collector === 'skipper' ? SKIPPER_FLAGS : [collector]).some((flag) => this.#flags.has(flag));
    const templates = collector === 'datadog' ? (plan.description.match(/%%\w+%%/g) ?? []) : [];
    return [
      this.#byBackend.get(plan.backend?.name ?? '') ?? [],
      switched && !isGiven ? assumption(...switched) : [],
      templates.map((name) => assumption(`a value for ${name}`, '--datadog-template-env or --datadog-cluster-name')),
    ].flat();
  }

  #standIn(name: string, advice: Advice): Backend {
    this.#byBackend.set(name, advice);
    return makeBackend({ name, owner: 'operator', urls: ['https://assumed.invalid'] });
  }

  #source(key: string): Backend | undefined {
    const [kind = '', ...detail] = key.split(':');
    const source = own(SOURCES, kind)?.(detail.join(':'));
    return source && this.#standIn(`the assumed ${key}`, assumption(...source));
  }

  /** Once every watch is filled, only the labels of a namespace can still be unknown. */
  #admitted<T>(namespace: string, lookUp: () => T): T | Backend {
    try {
      return lookUp();
    } catch (error) {
      if (!(error instanceof MetricError) || error.reason !== 'NotReady') throw error;
      return this.#standIn(`the assumed backend of ${namespace}`, {
        what: `namespace ${namespace} is assumed to have the labels that its backend asks for`,
        fix: 'add the Namespace to the files to have them checked',
      });
    }
  }
}
