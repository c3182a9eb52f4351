import { invalidConfiguration } from '../support/errors.ts';

/** These say where a request goes and where it ends, so they are the client's alone. */
const RESERVED = /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|proxy-.*)$/;

/** With names in lower case. An error names the header and never its value. */
export function checkedHeaders(headers: Readonly<Record<string, string>>, source: string): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).map(([written, text]) => {
      const [name, value] = [written.trim().toLowerCase(), text.trim()];
      if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
        throw invalidConfiguration(`a header of ${source} has an invalid name`, 'use letters, digits and "-"');
      }
      if (RESERVED.test(name)) throw invalidConfiguration(`${source} cannot set the header ${written}`, 'remove it');
      if (/[^\t -~\xa0-\xff]/.test(value)) {
        const what = `the header ${written} of ${source} holds a line break or another character that HTTP forbids`;
        throw invalidConfiguration(what, 'remove that character');
      }
      return [name, value];
    }),
  );
}
