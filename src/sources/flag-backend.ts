import type { Backend, BackendAuth } from '../net/backend.ts';
import { makeBackend } from '../net/make-backend.ts';
import { type Flags, usage } from '../support/flags.ts';
import type { DefaultBackends } from './source.ts';

interface FlagBackend {
  key: string;
  /** The flag that holds its URL. */
  flag: string;
  /** What `check` calls it, such as "a default InfluxDB". */
  what: string;
  readAuth(this: void, flags: Flags): BackendAuth | undefined;
}

/** The default backend of a source that has just one. */
export function flagBackend({ key, flag, what, readAuth }: FlagBackend): DefaultBackends {
  const name = `--${flag}`;
  return {
    read({ flags }): Record<string, Backend> {
      const url = flags.text(flag);
      if (!url) return {};
      return { [key]: usage(flag, () => makeBackend({ name, owner: 'operator', urls: [url], auth: readAuth(flags) })) };
    },
    describe: () => ({ what, setting: name }),
  };
}
