import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parseAllDocuments } from 'yaml';
import { getSecretName, isManaged, readKeyring, toSecretData } from '../../../src/api/certificates/keyring.ts';
import { trimMetricDefinition } from '../../../src/definitions/metric-definitions.ts';
import { CRD_FIELDS } from '../../../src/generated/crd-fields.ts';
import * as library from '../../../src/index.ts';
import { hasFields } from '../../support/assertions.ts';
import { commandJson } from '../../support/command-line.ts';
import { flagNamesByCommand } from '../../support/commands.ts';
import { scriptedEngine } from '../../support/engine.ts';

const pathOf = (sample: string) => join(import.meta.dirname, '../../fixtures/compatibility', sample);
const open = (sample: string) => parseAllDocuments(readFileSync(pathOf(sample), 'utf8')).map((each) => each.toJS());

t.test('v1alpha1 objects and annotations of the first release are valid', async (t) => {
  const report = await commandJson(['check', '--strict', '-f', pathOf('objects-v1alpha1.yaml')]);
  hasFields(t, report, { ok: true, checked: 6 });
  t.strictSame(report.findings, [], 'nothing has to be assumed either');
});

t.test('a certificate Secret of format 1 is read, and written back the same', async (t) => {
  const [secret] = open('certificate-secret-1.yaml');
  const service = { name: 'sample', namespace: 'sample' };
  t.equal(getSecretName(service), secret.metadata.name);
  t.ok(isManaged(secret));
  t.strictSame(toSecretData(readKeyring(secret, service)!), secret.data);
});

t.test('generated definitions keep their names and their queries', async (t) => {
  const samples = open('generated-definitions.yaml');
  t.equal(samples.length, 2);
  for (const sample of samples) {
    const { metricName: name, ...block } = sample.spec;
    const [collector] = Object.keys(block);
    const { generate, close } = await scriptedEngine({ args: [`--autogen-collector=${collector}`] });
    t.teardown(close);
    const selector = [{ key: 'app', operator: '=' as const, values: ['web'] }];
    const claim = generate?.({ namespace: 'shop', type: 'External', name, selector });
    t.equal(claim?.origin.name, sample.metadata.name);
    t.strictSame(claim?.config, block[collector]);
    t.ok(trimMetricDefinition(sample).generated);
  }
});

t.test('no flag, CRD field or export of the first release has gone', async (t) => {
  const fieldsOf = (fields: Record<string, string[]>) =>
    Object.entries(fields).flatMap(([name, children]) => [name, ...children.map((child) => `${name}.${child}`)]);
  const present: Record<string, Record<string, string[]>> = {
    flags: await flagNamesByCommand(),
    fields: Object.fromEntries(Object.entries(CRD_FIELDS).map(([crd, fields]) => [crd, fieldsOf(fields)])),
    exports: { tidegauge: Object.keys(library) },
  };
  const [promised] = open('names.yaml');
  t.strictSame(Object.keys(promised), Object.keys(present));
  for (const kind of Object.keys(present)) {
    for (const [owner, names] of Object.entries<string>(promised[kind])) {
      const gone = names.split(' ').filter((name) => !present[kind][owner]?.includes(name));
      t.strictSame(gone, [], `${kind} of ${owner}`);
    }
  }
});
