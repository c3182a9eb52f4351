// The functions of Go's math package that JavaScript lacks, to about ten significant digits.

const EULER = 0.5772156649015329;
const SQRT_PI = Math.sqrt(Math.PI);
const ERF_SERIES_LIMIT = 2;
const BESSEL_SERIES_LIMIT = 12;

export function erf(x: number): number {
  if (Math.abs(x) >= ERF_SERIES_LIMIT) return Math.sign(x) * (1 - erfc(Math.abs(x)));
  let sum = 0;
  for (let n = 0, term = x; n < 40; n++, term *= (2 * x * x) / (2 * n + 1)) sum += term;
  return (2 / SQRT_PI) * Math.exp(-x * x) * sum;
}

export function erfc(x: number): number {
  if (x < ERF_SERIES_LIMIT) return 1 - erf(x);
  let fraction = x;
  for (let n = 60; n > 0; n--) fraction = x + n / 2 / fraction;
  return Math.exp(-x * x) / SQRT_PI / fraction;
}

/** Finds the point between 0 and 30 where `isPast` turns true. */
function bisect(isPast: (x: number) => boolean): number {
  let [low, high] = [0, 30];
  for (let step = 0; step < 80; step++) {
    const middle = (low + high) / 2;
    if (isPast(middle)) high = middle;
    else low = middle;
  }
  return low;
}

export function erfcinv(y: number): number {
  if (!(y >= 0 && y <= 2)) return Number.NaN;
  if (y > 1) return -erfcinv(2 - y);
  return y === 0 ? Number.POSITIVE_INFINITY : bisect((x) => erfc(x) <= y);
}

export function erfinv(y: number): number {
  const size = Math.abs(y);
  return Math.sign(y) * (size < 0.5 ? bisect((x) => erf(x) >= size) : erfcinv(1 - size));
}

export function factorial(n: number): number {
  let product = 1;
  for (let factor = 2; factor <= n && Number.isFinite(product); factor++) product *= factor;
  return product;
}

export function gamma(x: number): number {
  if (Number.isInteger(x)) return x > 0 ? factorial(x - 1) : Number.NaN;
  if (x < 0) return Math.PI / (Math.sin(Math.PI * x) * gamma(1 - x));
  if (x < 20) return gamma(x + 1) / x;
  const stirling = 1 / (12 * x) - 1 / (360 * x ** 3) + 1 / (1260 * x ** 5) - 1 / (1680 * x ** 7);
  return Math.sqrt((2 * Math.PI) / x) * Math.exp(x * Math.log(x) - x + stirling);
}

function besselSeries(order: 0 | 1, x: number): { j: number; y: number } {
  let [j, weighted, harmonic] = [0, 0, 0];
  for (let k = 0, term = (x / 2) ** order; k < 45; k++, term *= -(x * x) / (4 * k * (k + order))) {
    j += term;
    weighted += term * (2 * harmonic + order / (k + 1));
    harmonic += 1 / (k + 1);
  }
  return { j, y: (2 * (Math.log(x / 2) + EULER) * j - weighted - (order === 1 ? 2 / x : 0)) / Math.PI };
}

function besselAsymptotic(order: 0 | 1, x: number): { j: number; y: number } {
  let [p, q] = [0, 0];
  for (let k = 0, term = 1; k < 24; k++, term *= (4 * order - (2 * k - 1) ** 2) / (8 * k * x)) {
    const signed = k % 4 < 2 ? term : -term;
    if (k % 2 === 0) p += signed;
    else q += signed;
  }
  const phase = x - (order / 2 + 0.25) * Math.PI;
  const [size, cos, sin] = [Math.sqrt(2 / (Math.PI * x)), Math.cos(phase), Math.sin(phase)];
  return { j: size * (p * cos - q * sin), y: size * (p * sin + q * cos) };
}

/** Bessel functions of the first and the second kind. */
export function bessel(order: 0 | 1, x: number): { j: number; y: number } {
  if (x < 0) return { j: (-1) ** order * bessel(order, -x).j, y: Number.NaN };
  return x <= BESSEL_SERIES_LIMIT ? besselSeries(order, x) : besselAsymptotic(order, x);
}
