import type { Clock } from '../support/clock.ts';
import { type KubeClient, type RestMapper, type RestMapping, unlessAbsent } from './client.ts';
import { type Json, parseGroup, type V1APIGroup, type V1APIResourceList } from './objects.ts';

const MISS_REFRESH_MS = 5000;
const LIFETIME_MS = 600_000;
const GROUP_TIMEOUT_MS = 5000;
/**
 * Asks for aggregated discovery, which covers every group in one answer. Before 1.30 the API server gives the older
 * form.
 */
const DISCOVERY = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';
/** These groups list metrics rather than kinds of object, and this very process may be the one that serves them. */
const METRICS_GROUP = /(^|\.)metrics\.k8s\.io$/;

interface GroupVersion {
  group: string;
  version: string;
  /** Loads the resources on first use, so that a broken group delays only the lookups that need it. */
  resources(): Promise<RestMapping[]>;
}

/** The older form has `groups`. The aggregated form has `items`, for which the client library has no model. */
interface Discovery {
  groups?: Json<V1APIGroup>[];
  items?: { metadata: { name: string }; versions?: { version: string; resources?: AggregatedResource[] }[] }[];
}

interface AggregatedResource {
  resource: string;
  singularResource?: string;
  responseKind?: { kind: string };
  scope: string;
}

function fromAggregated(group: string, version: string, resources: AggregatedResource[]): GroupVersion {
  const mappings = resources.map(({ resource: plural, singularResource, responseKind, scope }) => {
    const kind = responseKind?.kind ?? '';
    const singular = singularResource || kind.toLowerCase();
    return { group, version, plural, kind, singular, namespaced: scope === 'Namespaced' };
  });
  return { group, version, resources: () => Promise.resolve(mappings) };
}

function loadOnDemand(client: KubeClient, group: string, version: string): GroupVersion {
  async function load(): Promise<RestMapping[]> {
    const request = group ? { path: `/apis/${group}/${version}`, timeoutMs: GROUP_TIMEOUT_MS } : { path: '/api/v1' };
    const list = await unlessAbsent(client.request<Json<V1APIResourceList>>(request));
    return (list?.resources ?? [])
      .filter(({ name }) => !name.includes('/'))
      .map(({ name, singularName, kind, namespaced }) => {
        return { group, version, plural: name, kind, singular: singularName || kind.toLowerCase(), namespaced };
      });
  }
  let loading: Promise<RestMapping[]> | undefined;
  return { group, version, resources: () => (loading ??= load()) };
}

/** Lists the group versions in the server's order of preference, with the core group first. */
async function discover(client: KubeClient): Promise<GroupVersion[]> {
  const { items = [], groups = [] } = await client.request<Discovery>({ path: '/apis', accept: DISCOVERY });
  return [
    loadOnDemand(client, '', 'v1'),
    ...items.flatMap(({ metadata, versions = [] }) =>
      versions.map(({ version, resources = [] }) => fromAggregated(metadata.name, version, resources)),
    ),
    ...groups.flatMap(({ name, versions }) => versions.map(({ version }) => loadOnDemand(client, name, version))),
  ].filter(({ group }) => !METRICS_GROUP.test(group));
}

async function firstMatch(
  candidates: GroupVersion[],
  matches: (mapping: RestMapping) => boolean,
): Promise<RestMapping | undefined> {
  for (const candidate of candidates) {
    const mapping = (await candidate.resources()).find(matches);
    if (mapping) return mapping;
  }
  return undefined;
}

/** Searches the core group and then all the others in parallel, skipping those that fail. */
async function matchAnywhere(all: GroupVersion[], matches: (mapping: RestMapping) => boolean): ReturnType<Search> {
  const core = await firstMatch(all.slice(0, 1), matches);
  if (core) return core;
  for (const answer of all.slice(1).map((candidate) => candidate.resources().catch(() => []))) {
    const mapping = (await answer).find(matches);
    if (mapping) return mapping;
  }
  return undefined;
}

type Search = (all: GroupVersion[]) => Promise<RestMapping | undefined>;

export function createRestMapper({ client, clock }: { client: KubeClient; clock: Clock }): RestMapper {
  let latest: { at: number; all: Promise<GroupVersion[]> } | undefined;
  let lastGood: { at: number; all: GroupVersion[] } | undefined;

  function refresh(): Promise<GroupVersion[]> {
    const at = clock.monotonic();
    if (latest && at - latest.at < MISS_REFRESH_MS) return latest.all;
    const remember = (all: GroupVersion[]): GroupVersion[] => {
      lastGood = { at, all };
      return all;
    };
    latest = { at, all: discover(client).then(remember) };
    return latest.all;
  }

  async function lookUp(search: Search): Promise<RestMapping | undefined> {
    const cached = lastGood;
    const mapping = cached && (await search(cached.all).catch(() => undefined));
    if (!mapping) return search(await refresh());
    if (clock.monotonic() - cached.at > LIFETIME_MS) refresh().catch(() => {});
    return mapping;
  }

  return {
    forKind(apiVersion, kind) {
      const group = parseGroup(apiVersion);
      const version = apiVersion.slice(apiVersion.indexOf('/') + 1);
      const rank = (candidate: GroupVersion): number => Number(candidate.version !== version);
      return lookUp((all) => {
        const candidates = all.filter((candidate) => candidate.group === group).sort((a, b) => rank(a) - rank(b));
        return firstMatch(candidates, (mapping) => mapping.kind === kind);
      });
    },
    forResource(name, group) {
      const wanted = name.toLowerCase();
      const matches = ({ plural, singular }: RestMapping): boolean => plural === wanted || singular === wanted;
      if (group === undefined) return lookUp((all) => matchAnywhere(all, matches));
      const inGroup = (candidate: GroupVersion): boolean => candidate.group === group.toLowerCase();
      return lookUp((all) => firstMatch(all.filter(inGroup), matches));
    },
  };
}
