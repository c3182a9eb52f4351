// ZMON and Nakadi share one way of logging in.
import { join } from 'node:path';
import type { BackendAuth } from '../net/backend.ts';
import type { Flag, Flags } from '../support/flags.ts';

export const PLATFORM_TOKEN_FLAGS: readonly Flag[] = [
  { name: 'token', value: 'TOKEN', help: 'a bearer token for ZMON and Nakadi, in place of --credentials-dir' },
  {
    name: 'credentials-dir',
    value: 'DIR',
    default: '/meta/credentials',
    help: 'holds NAME-token-secret and NAME-token-type for ZMON and Nakadi; they are read again when they change',
  },
];

/** `nameFlag` holds the name of the token in `--credentials-dir`. */
export function readPlatformToken(flags: Flags, nameFlag: string): BackendAuth {
  const token = flags.text('token');
  if (token) return { type: 'bearer', token };
  const prefix = join(flags.text('credentials-dir') ?? '', `${flags.text(nameFlag)}-token`);
  return { type: 'bearer', token: { file: `${prefix}-secret` }, scheme: { file: `${prefix}-type` } };
}
