// How the image starts Node. The benchmarks and fault runs read it here, so that the Dockerfile holds the only copy.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const dockerfile = readFileSync(join(import.meta.dirname, '../../Dockerfile'), 'utf8');
const finalStage = dockerfile.slice(dockerfile.lastIndexOf('\nFROM '));
const instructions = (name: string) => finalStage.match(new RegExp(`(?<=^${name} ).*`, 'gm')) ?? [];

/** The words of the ENTRYPOINT between `node` and the script. */
export const IMAGE_FLAGS: string[] = JSON.parse(instructions('ENTRYPOINT')[0] ?? '').slice(1, -1);

export const IMAGE_ENV: Record<string, string> = Object.fromEntries(
  instructions('ENV')
    .flatMap((line) => line.split(' '))
    .map((pair) => pair.split('=')),
);
