import { quoteString } from '../../sources/prometheus/escape.ts';
import { tokenize } from '../../sources/prometheus/lexer.ts';

// A name outside the classic alphabet is written differently in a string, in a list of labels and before a selector's
// braces. So a template is first rendered with these words, and the query's tokens then show where each one stands.
export const SERIES_MARK = '__tidegauge_series__';
export const LABEL_MARK = '__tidegauge_label__';

/** Puts the names in place of their marks. Neither name needs escaping in a string. */
export function replaceMarks(query: string, series: string, label: string): string {
  const fill = (text: string): string => text.replaceAll(SERIES_MARK, series).replaceAll(LABEL_MARK, label);
  const tokens = tokenize(query).filter(({ kind }) => kind !== 'comment');
  let result = '';
  let position = 0;
  for (const [index, { kind, text, from }] of tokens.entries()) {
    if (kind !== 'word' || fill(text) === text) continue;
    const [name, next] = [quoteString(fill(text)), tokens[index + 1]];
    result += fill(query.slice(position, from));
    position = from + text.length;
    if (!text.includes(SERIES_MARK)) result += name;
    else if (next?.text !== '{') result += `{__name__=${name}}`;
    else {
      result += `{__name__=${name}${tokens[index + 2]?.text === '}' ? '' : ','}`;
      position = next.from + 1;
    }
  }
  return result + fill(query.slice(position));
}
