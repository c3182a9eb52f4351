import { globSync, readFileSync } from 'node:fs';
import t from 'tap';
import { ROOT } from '../support/adapter.ts';

for (const page of ['pitfalls', 'reliability']) {
  t.test(`docs/${page}.md names only tests that exist`, async (t) => {
    const citations = [...readFileSync(`${ROOT}/docs/${page}.md`, 'utf8').matchAll(/`([\w/-]+)`: "([^"]+)"/g)];
    const missing = citations.filter(([, file, name]) => {
      const sources = globSync(`${ROOT}/test/${file}{.test,}.ts`).map((path) => readFileSync(path, 'utf8'));
      return !new RegExp(`['"\`]${RegExp.escape(name)}`).test(sources.join());
    });
    t.ok(citations.length > 0);
    t.same(missing.map(String), []);
  });
}
