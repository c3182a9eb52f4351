const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3})|([KMGTPE]i)|([numkMGTPE]))?$/;
const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const MAX_TEXT_LENGTH = 400;

/** A Kubernetes quantity in thousandths, rounded away from zero as the API machinery does. */
export function parseMilli(quantity: string | number): bigint | undefined {
  const text = String(quantity).trim();
  const match = text.length > MAX_TEXT_LENGTH ? null : QUANTITY.exec(text);
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', exponent, binary, decimal] = match;
  if (whole + fraction === '') return undefined;
  const binaryFactor = binary ? 1024n ** BigInt('KMGTPE'.indexOf(binary.charAt(0)) + 1) : 1n;
  const power = 3 - fraction.length + Number(exponent ?? 0) + (DECIMAL_EXPONENTS[decimal ?? ''] ?? 0);
  const digits = BigInt(whole + fraction) * binaryFactor;
  const scale = 10n ** BigInt(Math.abs(power));
  const milli = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  return sign === '-' ? -milli : milli;
}

export function parseQuantity(quantity: string | number): number | undefined {
  const milli = parseMilli(quantity);
  return milli === undefined ? undefined : Number(milli) / 1000;
}

export function formatMilli(milli: bigint): string {
  return milli % 1000n === 0n ? String(milli / 1000n) : `${milli}m`;
}
