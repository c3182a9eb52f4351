// Writes everything that derives from schemas/. With --check, it only reports drift.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ROOT } from './schemas.ts';
import { generateTypes } from './types.ts';

const checking = process.argv.includes('--check');

for (const [path, content] of await generateTypes()) {
  const file = join(ROOT, path);
  if (existsSync(file) && readFileSync(file, 'utf8') === content) continue;
  if (checking) {
    console.error(`${path} is out of date; run "npm run generate"`);
    process.exitCode = 1;
  } else {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
  }
}
