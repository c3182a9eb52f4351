import { isRecord } from '../../support/records.ts';
import type { Evaluation, Expression, JsonNode } from './values.ts';

/** Adds to `found` what it selects from one node. */
export interface Selector {
  (node: JsonNode, run: Evaluation, found: JsonNode[]): void;
  namesMember?: boolean;
}

/** These are the costs of evaluating a subscript on one node, and of taking one item from an array. */
const STEPS_PER_SUBSCRIPT = 100;
const STEPS_PER_ITEM = 4;

/** Selects one item of an array, if it has one at that index. */
function selectItem(node: JsonNode, index: number, run: Evaluation, found: JsonNode[]): void {
  const items = node.value as unknown[];
  if (index < 0 || index >= items.length) return;
  run.spend(STEPS_PER_ITEM);
  found.push({ value: items[index], parent: node, key: index });
}

export function wildcard(): Selector {
  return (node, run, found) => {
    const values = run.members(node.value) ?? [];
    const names = isRecord(node.value) ? run.listNames(node.value) : undefined;
    values.forEach((value, index) => void found.push({ value, parent: node, key: names?.[index] ?? index }));
  };
}

/** Names and indexes are interchangeable, so `.0` reads an array and `[0]` an object. Arrays also have a `length`. */
export function member(name: string): Selector {
  const index = /^[+-]?\d{1,15}$/.test(name) ? Number(name) : undefined;
  const selector: Selector = (node, run, found) => {
    const { value } = node;
    if (isRecord(value) && Object.hasOwn(value, name)) found.push({ value: value[name], parent: node, key: name });
    if (!Array.isArray(value)) return;
    if (name === 'length') found.push({ value: value.length });
    else if (index !== undefined) selectItem(node, index < 0 ? value.length + index : index, run, found);
  };
  selector.namesMember = true;
  return selector;
}

/** `[start:end:step]`, as RFC 9535 defines it: negative bounds count from the end, and a step of 0 selects nothing. */
export function slice(bounds: readonly (Expression | undefined)[]): Selector {
  return (node, run, found) => {
    if (!Array.isArray(node.value)) return;
    run.spend(STEPS_PER_SUBSCRIPT);
    const { length } = node.value;
    const [start, end, step = 1] = bounds.map((bound) => bound && run.integer(bound(node, run).value, 'a slice'));
    const [min, max] = step < 0 ? [-1, length - 1] : [0, length];
    const clamp = (bound: number): number => Math.min(Math.max(bound < 0 ? length + bound : bound, min), max);
    const [first, last] = step < 0 ? [max, min] : [min, max];
    const stop = end === undefined ? last : clamp(end);
    for (let index = start === undefined ? first : clamp(start); (stop - index) * step > 0; index += step) {
      selectItem(node, index, run, found);
    }
  };
}

export function filter(test: Expression): Selector {
  const everyChild = wildcard();
  return (node, run, found) => {
    const children: JsonNode[] = [];
    everyChild(node, run, children);
    for (const child of children) if (run.isTruthy(test(child, run).value)) found.push(child);
  };
}

/** In `[(...)]`, the expression gives a name, an index, or true to select every child. */
export function script(subscript: Expression): Selector {
  const everyChild = wildcard();
  return (node, run, found) => {
    if (!isContainer(node)) return;
    const { value } = subscript(node, run);
    if (value === true) everyChild(node, run, found);
    if (typeof value !== 'string' && typeof value !== 'number') return;
    run.spend(STEPS_PER_SUBSCRIPT);
    member(run.text(value) ?? String(value))(node, run, found);
  };
}

/** `..` selects the node, and every array and object below it. */
export function descendants(): Selector {
  const everyChild = wildcard();
  return function descend(node, run, found) {
    found.push(node);
    const children: JsonNode[] = [];
    everyChild(node, run, children);
    for (const child of children) if (isContainer(child)) descend(child, run, found);
  };
}

function isContainer({ value }: JsonNode): boolean {
  return typeof value === 'object' && value !== null;
}

/** Each segment is a union of selectors. */
export function select(segments: readonly (readonly Selector[])[], start: JsonNode, run: Evaluation): JsonNode[] {
  let nodes = [start];
  for (const union of segments) {
    const found: JsonNode[] = [];
    run.spend(1 + nodes.length * union.length);
    for (const selector of union) for (const node of nodes) selector(node, run, found);
    nodes = found;
  }
  return nodes;
}

/** Checks whether the plain names that begin a path, before any wildcard, slice or filter, match nothing. */
export function isAbsent(segments: readonly (readonly Selector[])[], run: Evaluation): boolean {
  const end = segments.findIndex((union) => !union.every(({ namesMember }) => namesMember));
  return select(end < 0 ? segments : segments.slice(0, end), run.root, run).length === 0;
}
