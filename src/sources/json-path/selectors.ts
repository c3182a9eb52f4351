import { createRequire } from 'node:module';
import type * as JsonP3 from 'json-p3';
import { isRecord } from '../../support/records.ts';
import type { Evaluation, Expression, JsonNode } from './values.ts';

/** Adds to `found` what it selects from one node. */
export interface Selector {
  (node: JsonNode, run: Evaluation, found: JsonNode[]): void;
  namesMember?: boolean;
}

const STEPS_TO_COMPILE = 100;
const STEPS_TO_RESOLVE = 4;

/**
 * A selector that RFC 9535 defines, resolved by json-p3. It gets one selector at a time, because a whole query of its
 * own cannot be stopped, and its filters test for existence where these test for truth.
 */
function standard(text: string): Selector {
  const library = createRequire(import.meta.url)('json-p3') as typeof JsonP3;
  const selector = library.compile(`$[${text}]`).segments[0]?.selectors[0];
  return (node, run, found) => {
    const value = node.value as JsonP3.JSONValue;
    for (const child of selector?.lazyResolve(new library.JSONPathNode(value, [], value)) ?? []) {
      run.spend(STEPS_TO_RESOLVE);
      found.push({ value: child.value, parent: node, key: child.location[0] });
    }
  };
}

export function wildcard(): Selector {
  return (node, run, found) => {
    const values = run.members(node.value) ?? [];
    const names = isRecord(node.value) ? run.listNames(node.value) : undefined;
    values.forEach((value, index) => void found.push({ value, parent: node, key: names?.[index] ?? index }));
  };
}

/** A name and an index are one thing: `.0` reads an array, and `[0]` an object. Arrays also have a `length`. */
export function member(name: string): Selector {
  const index = /^[+-]?\d{1,15}$/.test(name) ? standard(String(Number(name))) : undefined;
  const selector: Selector = (node, run, found) => {
    const { value } = node;
    if (isRecord(value) && Object.hasOwn(value, name)) found.push({ value: value[name], parent: node, key: name });
    if (!Array.isArray(value)) return;
    if (name === 'length') found.push({ value: value.length });
    else index?.(node, run, found);
  };
  selector.namesMember = true;
  return selector;
}

export function slice(bounds: readonly (Expression | undefined)[]): Selector {
  return (node, run, found) => {
    if (!Array.isArray(node.value)) return;
    run.spend(STEPS_TO_COMPILE);
    const numbers = bounds.map((bound) => (bound ? run.integer(bound(node, run).value, 'a slice') : ''));
    standard(numbers.join(':'))(node, run, found);
  };
}

export function filter(test: Expression): Selector {
  const everyChild = wildcard();
  return (node, run, found) => {
    const children: JsonNode[] = [];
    everyChild(node, run, children);
    for (const child of children) if (run.truth(test(child, run).value)) found.push(child);
  };
}

/** `[(...)]`: the expression gives a name, an index, or true for every child. */
export function script(subscript: Expression): Selector {
  const everyChild = wildcard();
  return (node, run, found) => {
    if (!isContainer(node)) return;
    const { value } = subscript(node, run);
    if (value === true) everyChild(node, run, found);
    if (typeof value !== 'string' && typeof value !== 'number') return;
    run.spend(STEPS_TO_COMPILE);
    member(run.text(value) ?? String(value))(node, run, found);
  };
}

/** `..`: the node, and every array and object below it. */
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

/** Whether the names that a path begins with, before any wildcard, slice or filter, lead nowhere. */
export function isAbsent(segments: readonly (readonly Selector[])[], run: Evaluation): boolean {
  const end = segments.findIndex((union) => !union.every(({ namesMember }) => namesMember));
  return select(end < 0 ? segments : segments.slice(0, end), run.root, run).length === 0;
}
