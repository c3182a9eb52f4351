import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { MetricError } from '../support/errors.ts';
import { abortError, socketError } from './failures.ts';

export interface BodyLimits {
  source: string;
  maxBytes: number;
  signal: AbortSignal;
}

function decompress(response: IncomingMessage, source: string): Readable {
  const encoding = response.headers['content-encoding']?.trim().toLowerCase() || 'identity';
  if (encoding === 'identity') return response;
  if (!['gzip', 'x-gzip', 'deflate', 'br'].includes(encoding)) {
    throw new MetricError('BadResponse', `${source} answered in an unknown Content-Encoding`, 'use gzip or none');
  }
  // Errors can be ignored here, because the reader of the last stream gets them.
  return pipeline(response, encoding === 'br' ? createBrotliDecompress() : createUnzip(), () => {});
}

function tooLarge({ source, maxBytes }: BodyLimits): MetricError {
  const limit = maxBytes % 2 ** 20 === 0 ? `${maxBytes / 2 ** 20} MiB` : `${maxBytes} bytes`;
  return new MetricError(
    'LimitExceeded',
    `the response of ${source} is over the size limit of ${limit}`,
    'ask for less',
  );
}

/** The decompressed body. The connection is dropped unless it is read to its end. */
export async function* readBody(response: IncomingMessage, limits: BodyLimits): AsyncGenerator<Buffer> {
  const { source, maxBytes, signal } = limits;
  let size = 0;
  try {
    for await (const chunk of decompress(response, source) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > maxBytes) throw tooLarge(limits);
      yield chunk;
    }
    // A body whose end is marked by closing the connection would look complete when the deadline cuts it.
    signal.throwIfAborted();
  } catch (error) {
    if (signal.aborted) throw abortError(signal, source);
    if (/^(Z_|ERR__ERROR)/.test(String((error as NodeJS.ErrnoException).code))) {
      throw new MetricError('BadResponse', `${source} answered with broken compression`, 'check its Content-Encoding');
    }
    throw socketError(error, source);
  } finally {
    response.destroy();
  }
}

export async function readText(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  for await (const chunk of body) chunks.push(chunk);
  return Buffer.concat(chunks).toString('utf8');
}
