import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';

const read = (path: string) => readFileSync(join(import.meta.dirname, '..', '..', path), 'utf8');

t.test('each test that docs/security.md names exists', async (t) => {
  const named = [...read('docs/security.md').matchAll(/`([\w/-]+)`: "([^"]+)"/g)];
  t.ok(named.length > 30);
  for (const [, file, name = ''] of named) {
    const source = read(`test/${file}.test.ts`);
    t.ok(
      ["'", '"', '`'].some((quote) => source.includes(quote + name)),
      `${file}: ${name}`,
    );
  }
});
