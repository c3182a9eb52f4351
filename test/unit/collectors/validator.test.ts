import t from 'tap';
import { Validator } from '../../../src/collectors/validator.ts';
import { list, object, text } from '../../../src/support/schema.ts';
import { throwsWith } from '../../support/assertions.ts';

const schema = object({ query: text, windows: list(object({ 'a/b': { type: 'integer' } })) }, 'query');
const settings = { qeury: 'up', windows: [{ 'a/b': '1' }, { 'a/b': 'many' }] };
const wording = { owner: 'it' };

await t.test('every error is found, with its code and its path', async (t) => {
  t.strictSame(
    new Validator().findErrors(schema, settings, wording).map(({ code, path }) => [code, path]),
    [
      ['UnknownKey', ['qeury']],
      ['MissingKey', ['query']],
      ['InvalidConfiguration', ['windows', 1, 'a/b']],
    ],
  );
});

await t.test('validate throws the first of them', async (t) => {
  throwsWith(t, () => new Validator().validate(schema, settings, wording), {
    message: 'it has no key "qeury"; did you mean "query"?',
    path: ['qeury'],
  });
});
