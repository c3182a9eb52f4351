import { invalidConfiguration } from '../support/errors.ts';

/** These headers route and frame a request, so only the HTTP client may set them. */
const RESERVED = /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|proxy-.*)$/;

/** Validates headers, and returns them with lower-case names. An error names the header and never its value. */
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
