// The lists that derive from the registered sources and integrations.
import { type AutoscalerKind, HPA } from '../definitions/autoscalers.ts';
import { INTEGRATIONS } from '../integrations/index.ts';
import type { Kind } from '../integrations/integration.ts';
import { HTTP_SCHEMES, type UrlSchemes } from '../net/address.ts';
import * as standaloneSources from '../sources/index.ts';
import type { Source } from '../sources/source.ts';
import { compareText } from '../support/records.ts';

export const SOURCES: readonly Source[] = [
  ...Object.values(standaloneSources),
  ...INTEGRATIONS.flatMap(({ sources }) => sources),
].sort((a, b) => compareText(a.name, b.name));

export const URL_SCHEMES: UrlSchemes = {
  ...HTTP_SCHEMES,
  ...Object.fromEntries(SOURCES.flatMap(({ schemes = {} }) => Object.entries(schemes))),
};

export const INTEGRATION_KINDS: readonly Kind[] = INTEGRATIONS.flatMap(({ kinds }) => kinds);

export const AUTOSCALER_KINDS: readonly AutoscalerKind[] = [
  HPA,
  ...INTEGRATION_KINDS.flatMap(({ autoscaler }) => autoscaler ?? []),
];
