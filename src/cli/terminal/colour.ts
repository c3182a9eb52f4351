import { styleText } from 'node:util';
import type { Environment } from '../../support/environment.ts';
import { harmless } from './text.ts';

export type Style = 'bold' | 'dim' | 'red' | 'yellow' | 'green' | 'cyan' | 'magenta' | 'blue';

/** Escapes control characters and then applies the style, so it must be given plain text and never its own output. */
export type Paint = (text: string, style?: Style) => string;

/** Colours only a terminal. NO_COLOR and TERM=dumb turn colour off; FORCE_COLOR turns it on for a pipe. */
export function painter(stream: { isTTY?: boolean }, env: Environment): Paint {
  const wanted = env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : stream.isTTY === true && env.TERM !== 'dumb';
  const coloured = wanted && !env.NO_COLOR;
  return (text, style) =>
    coloured && style ? styleText(style, harmless(text), { validateStream: false }) : harmless(text);
}
