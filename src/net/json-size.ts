const DEEPEST_JSON = 100;

const [QUOTE, COMMA, COLON, BACKSLASH, OPEN_BRACE, CLOSE_BRACE, CASE_BIT] = [0x22, 0x2c, 0x3a, 0x5c, 0x7b, 0x7d, 0x20];

/** Why a text must not be parsed. The time and memory of that follow the number of values more than the length. */
export function excessOf(text: string, mostValues: number): string | undefined {
  let [depth, values, quoted] = [0, 0, false];
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) quoted = !quoted;
    if (quoted) {
      index += Number(code === BACKSLASH);
      continue;
    }
    // Square brackets differ from braces in that one bit.
    const opens = Number((code | CASE_BIT) === OPEN_BRACE);
    depth += opens - Number((code | CASE_BIT) === CLOSE_BRACE);
    values += opens + Number(code === COMMA || code === COLON);
    if (values > mostValues) return `has over ${mostValues} names and values`;
    if (depth > DEEPEST_JSON) return `nests more than ${DEEPEST_JSON} deep`;
  }
  return undefined;
}
