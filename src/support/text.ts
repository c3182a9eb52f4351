import { isUtf8 } from 'node:buffer';

const SNIFFED_BYTES = 512;

function encodingOf(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  // Without a byte order mark, UTF-16 shows by the zero half of each Latin character.
  const zero = bytes.subarray(0, SNIFFED_BYTES).indexOf(0);
  if (zero >= 0) return zero % 2 === 1 ? 'utf-16le' : 'utf-16be';
  return isUtf8(bytes) ? 'utf-8' : 'windows-1252';
}

/** Text in UTF-8, UTF-16 or Windows-1252, with "\n" for every kind of line end. Throws for binary data. */
export function decodeText(bytes: Buffer): string {
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  const isArchive = ['504b0304', '1f8b08', 'd0cf11e0'].some((magic) => bytes.toString('hex', 0, 4).startsWith(magic));
  if (isArchive) throw new Error('it is an archive or a spreadsheet; unpack it, or save it as text');
  if (text.includes('\0')) throw new Error('it is not text; save it as UTF-8');
  // Files joined with `cat` have a mark at the start of each part.
  return text
    .replace(/\r+\n?/g, (ends) => '\n'.repeat(ends.endsWith('\n') ? 1 : ends.length))
    .replace(/^\ufeff+/gm, '');
}
