import type { Usage } from '../definitions/binding-index.ts';
import { describedKey } from '../definitions/conflicts.ts';
import { type Binding, formatReference } from '../definitions/definition.ts';
import type { MetricDefinition } from '../definitions/metric-definitions.ts';
import type { MetricState } from '../definitions/value-view.ts';
import { type Condition, conditionIn, mergeConditions, type Verdict } from '../kube/conditions.ts';
import { timestamp } from '../kube/timestamps.ts';
import type { MetricError } from '../support/errors.ts';
import { compareText, getOrCreate } from '../support/records.ts';
import { type Caches, findDefinitionUsages, knowsAllReferences, recheckAfterMs } from './caches.ts';

const MAX_REFERENCES = 500;
const DOUBT_POLL_MS = 2000;
/** A new value is not announced. */
const VALUE_POLL_MS = 15_000;
/** What it lacks, such as a backend, can arrive with no word to a definition that nothing reads. */
const REJECTED_POLL_MS = 5000;

export interface Status {
  value?: string;
  references?: string[];
  unreferencedSince?: string;
  fallback?: boolean;
  conditions?: readonly Condition[];
}

export interface Assessment {
  status: Status;
  /** Known to have no reader, and not merely unheard from. */
  unreferenced: boolean;
  /** How long until it may change with no word from anything. */
  goodForMs: number;
}

interface Reading {
  binding: Binding;
  state: MetricState;
  goodForMs: number;
}

interface Validity {
  verdict: Verdict;
  value?: string;
}

function verdict(type: string, status: Verdict['status'], reason: string, message: string): Verdict {
  return { type, status, reason, message };
}

function read(caches: Caches, usages: Usage[]): Reading[] {
  // Finding a conflict visits every peer, so it is done once for each identity.
  const conflicts = new Map<string, { problem: MetricError | undefined }>();
  return usages.map(({ binding, outcome }) => {
    const identity = `${binding.subject.type}/${binding.selectorText}/${describedKey(binding)}/${!binding.autoscaler}`;
    const conflict = (): { problem: MetricError | undefined } => ({ problem: caches.catalog.getProblem(binding) });
    const problem =
      outcome.problem ?? (outcome === binding ? getOrCreate(conflicts, identity, conflict).problem : undefined);
    const state = caches.values.getState(problem ? { problem } : outcome);
    return { binding, state, goodForMs: recheckAfterMs(outcome, state) };
  });
}

function rejection(caches: Caches, object: MetricDefinition, usages: Usage[]): MetricError | undefined {
  if (usages.some(({ outcome }) => outcome.definition)) return undefined;
  if (object.generated) return usages[0]?.outcome.problem;
  return caches.definer.validateClaim(caches.definitions.toClaim(object), object.namespace);
}

function reconciled(object: MetricDefinition, problem: MetricError | undefined): Verdict {
  if (problem)
    return verdict('Reconciled', problem.reason === 'NotReady' ? 'Unknown' : 'False', problem.reason, problem.message);
  return object.generated
    ? verdict('Reconciled', 'True', 'Generated', 'the adapter generated it from a bare metric name, and undoes edits')
    : verdict('Reconciled', 'True', 'Accepted', 'the spec is usable');
}

function activity(object: MetricDefinition, references: number): Verdict {
  if (references > 0) {
    return verdict(
      'Active',
      'True',
      'Referenced',
      references === 1 ? '1 autoscaler uses it' : `${references} autoscalers use it`,
    );
  }
  return object.alwaysActive && !object.generated
    ? verdict('Active', 'True', 'AlwaysActive', 'alwaysActive is set')
    : verdict('Active', 'True', 'Input', 'an always-active formula reads it');
}

/** Placeholders can give each reader its own value, and then it is their range. */
function valueText(readings: Reading[]): string | undefined {
  const states = readings.map(({ state }) => state).filter(({ value }) => value !== undefined);
  states.sort((a, b) => (a.number ?? 0) - (b.number ?? 0));
  return [...new Set([states[0]?.value, states.at(-1)?.value])].join('..') || undefined;
}

function failure(readings: Reading[]): Verdict | undefined {
  const failures = readings.flatMap(({ binding: { autoscaler }, state: { error } }) =>
    error ? [{ who: autoscaler ? formatReference(autoscaler) : '', error }] : [],
  );
  const [first] = failures.sort((a, b) => compareText(a.who, b.who));
  if (!first) return undefined;
  const scope = failures.length < readings.length && first.who ? `for ${first.who}: ` : '';
  return verdict('Valid', 'False', first.error.reason, scope + first.error.message);
}

function activeValidity(object: MetricDefinition, readings: Reading[]): Validity {
  const current = object.status as Status;
  const value = valueText(readings);
  const failed = failure(readings);
  if (failed) return { verdict: failed, value };
  const error = readings.find(({ state }) => state.refreshError)?.state.refreshError;
  if (error)
    return {
      verdict: verdict('Valid', 'True', 'LastGoodValue', `serving the last good value: ${error.message}`),
      value,
    };
  if (value !== undefined)
    return { verdict: verdict('Valid', 'True', 'Collected', 'the latest collection worked'), value };
  // A new leader has yet to collect, which says nothing against its predecessor's verdict.
  const earlier = conditionIn(current, 'Valid');
  if (earlier?.observedGeneration === object.generation && earlier.reason !== 'Inactive') {
    return { verdict: earlier, value: current.value };
  }
  return { verdict: verdict('Valid', 'Unknown', 'Collecting', 'the first collection has not finished') };
}

function inactiveValidity(current: Status, problem: MetricError | undefined): Verdict {
  if (problem && problem.reason !== 'NotReady') return verdict('Valid', 'False', problem.reason, problem.message);
  const judged = (conditionIn(current, 'Valid')?.status ?? 'Unknown') !== 'Unknown';
  return verdict('Valid', judged ? 'False' : 'Unknown', 'Inactive', 'only active definitions are collected');
}

function listReferences(usages: Usage[], kept: string[] = []): string[] {
  const found = usages.flatMap(({ binding: { autoscaler } }) => (autoscaler ? [formatReference(autoscaler)] : []));
  return [...new Set([...found, ...kept])].sort(compareText);
}

/** With no known reader and no trustworthy list, what was true before is left as it is. */
function inDoubt(current: Status): Verdict[] {
  const unjudged = ['Active', 'Valid'].filter((type) => !conditionIn(current, type));
  return unjudged.map((type) => verdict(type, 'Unknown', 'NotSynced', 'the list of autoscalers is not current'));
}

/** A transition dates from when it was first seen, however long its write has waited since. */
function backdated(conditions: readonly Condition[], current: Status, unwritten: Status): readonly Condition[] {
  if (conditions === current.conditions) return conditions;
  return conditions.map((condition) => {
    const seen = conditionIn(unwritten, condition.type);
    return seen?.status === condition.status
      ? { ...condition, lastTransitionTime: seen.lastTransitionTime }
      : condition;
  });
}

/** The status that a MetricDefinition should have now. `unwritten` is an earlier one that has yet to land. */
export function assess(caches: Caches, object: MetricDefinition, unwritten: Status = {}): Assessment {
  const current = object.status as Status;
  const now = caches.clock.now();
  const usages = findDefinitionUsages(caches, object);
  const certain = knowsAllReferences(caches, object);
  const problem = rejection(caches, object, usages);
  const conditions = (...verdicts: Verdict[]): readonly Condition[] =>
    backdated(
      mergeConditions(current.conditions, [reconciled(object, problem), ...verdicts], object.generation, now),
      current,
      unwritten,
    );

  if (usages.length === 0 && !certain) {
    const status = { ...current, conditions: conditions(...inDoubt(current)) };
    return { status, unreferenced: false, goodForMs: DOUBT_POLL_MS };
  }
  if (usages.length === 0) {
    const inactive = verdict('Active', 'False', 'Unreferenced', 'no autoscaler uses it');
    // Rounded up, since a timestamp has whole seconds and expiry must not come early.
    const unreferencedSince = object.generated ? (current.unreferencedSince ?? timestamp(now + 999)) : undefined;
    const status = { unreferencedSince, conditions: conditions(inactive, inactiveValidity(current, problem)) };
    return { status, unreferenced: true, goodForMs: problem ? REJECTED_POLL_MS : Infinity };
  }

  const readings = read(caches, usages);
  const references = listReferences(usages, certain ? [] : current.references);
  const validity = activeValidity(object, readings);
  const fallback = readings.some(({ state }) => state.fallback);
  const status = {
    value: validity.value,
    references: references.length > 0 ? references.slice(0, MAX_REFERENCES) : undefined,
    fallback: fallback || undefined,
    conditions: conditions(activity(object, references.length), validity.verdict),
  };
  const pollMs = certain ? VALUE_POLL_MS : DOUBT_POLL_MS;
  const goodForMs = readings.reduce((least, reading) => Math.min(least, reading.goodForMs), pollMs);
  return { status, unreferenced: false, goodForMs };
}

/** All but the value and the conditions' messages, which can change with every collection. */
function statusKey({ value, references, unreferencedSince, fallback, conditions = [] }: Status): string {
  const verdicts = conditions.map(({ type, status, reason, observedGeneration }) => [
    type,
    status,
    reason,
    observedGeneration,
  ]);
  return JSON.stringify([value === undefined, references, unreferencedSince, fallback, verdicts]);
}

export function changeBetween(current: Status, next: Status): 'state' | 'value' | undefined {
  if (statusKey(current) !== statusKey(next)) return 'state';
  return current.value !== next.value || current.conditions !== next.conditions ? 'value' : undefined;
}

/** It names the version that it was worked out from, so a stale cache cannot misdate a transition. */
export function statusPatch({ resourceVersion }: MetricDefinition, status: Status): object {
  const { value = null, references = null, unreferencedSince = null, fallback = null, conditions } = status;
  return { metadata: { resourceVersion }, status: { value, references, unreferencedSince, fallback, conditions } };
}
