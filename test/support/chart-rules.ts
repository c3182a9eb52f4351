import { stringify } from 'yaml';

/** Rules that behave as the six defaults of prometheus-adapter's Helm chart, over a range that suits a test. */
export function chartRules(range = '5m'): object[] {
  const families = [
    {
      seriesQuery: '{__name__=~"^container_.*",container!="POD",namespace!="",pod!=""}',
      resources: { overrides: { namespace: { resource: 'namespace' }, pod: { resource: 'pod' } } },
      more: ',container!="POD"',
      kinds: [
        { matches: '^container_(.*)_seconds_total$' },
        { matches: '^container_(.*)_total$', isNot: '^container_.*_seconds_total$' },
        { matches: '^container_(.*)$', isNot: '^container_.*_total$' },
      ],
    },
    {
      seriesQuery: '{namespace!="",__name__!~"^container_.*"}',
      resources: { template: '<<.Resource>>' },
      more: '',
      kinds: [
        { matches: '', isNot: '.*_total$' },
        { matches: '^(.*)_total$', isNot: '.*_seconds_total' },
        { matches: '^(.*)_seconds_total$' },
      ],
    },
  ];
  return families.flatMap(({ seriesQuery, resources, more, kinds }) =>
    kinds.map(({ matches, isNot }) => {
      const selector = `<<.Series>>{<<.LabelMatchers>>${more}}`;
      const inner = matches.endsWith('_total$') ? `rate(${selector}[${range}])` : selector;
      const seriesFilters = isNot ? [{ isNot }] : [];
      return {
        seriesQuery,
        seriesFilters,
        resources,
        name: { matches, as: '' },
        metricsQuery: `sum(${inner}) by (<<.GroupBy>>)`,
      };
    }),
  );
}

export const rulesFile = (content: object): string => stringify(content);
