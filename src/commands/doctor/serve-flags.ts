import { serveFlags } from '../../app/serve/options.ts';
import { Flags } from '../../support/flags.ts';
import type { Installation } from './installation.ts';

const KNOWN = new Set(serveFlags.flatMap(({ name, aliases = [] }) => [name, ...aliases]).map((name) => `--${name}`));

const countKnown = (words: readonly string[]): number =>
  words.filter((word) => word === 'serve' || KNOWN.has(word.split('=')[0] ?? '')).length;

/** Parses the Deployment's arguments as `serve` does, and throws a UsageError where `serve` would. */
export function readServeFlags({ deployment }: Installation): Flags {
  const containers = deployment?.spec.template.spec.containers ?? [];
  // The pod may have sidecars, so the adapter is the container whose arguments look most like those of serve.
  const [words = []] = containers
    .map(({ command = [], args = [] }) => [...command, ...args])
    .sort((a, b) => countKnown(b) - countKnown(a));
  // Flags before "serve" are Node's. Another adapter's Deployment has no such word, and then all are read.
  return new Flags(serveFlags, words.slice(words.indexOf('serve') + 1));
}
