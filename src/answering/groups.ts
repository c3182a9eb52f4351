import { conflictAmong, describeOwner } from '../definitions/conflicts.ts';
import type { Binding, Mode } from '../definitions/definition.ts';
import { type Controls, HOLD_ANNOTATION } from '../definitions/resolver.ts';
import { MetricError } from '../support/errors.ts';

/** Bindings that no request can tell apart, so that one answer must do for them all. */
export type Group = readonly Binding[];

export function heldError(reason: string, where: string): MetricError {
  return new MetricError(
    'Held',
    `scaling is on hold: ${reason}`,
    `remove the ${HOLD_ANNOTATION} annotation from ${where} to resume`,
  );
}

export function groupRefusal(group: Group): MetricError | undefined {
  const held = group.find(({ hold }) => hold !== undefined);
  if (held?.hold !== undefined) return heldError(held.hold, `${describeOwner(held)} or its namespace`);
  return conflictAmong(group) ?? group[0]?.problem;
}

/** The mode that all readers share. A hold or a disagreement gives `serve`, so that its error is returned. */
export function agreedMode(controls: readonly Controls[]): Mode | undefined {
  const mode = controls[0]?.mode;
  return controls.some((control) => control.hold !== undefined || control.mode !== mode) ? 'serve' : mode;
}
