import type { Checks } from '../checks.ts';

export const checks: Checks = {
  assumptions: {
    configure(objects) {
      const text = JSON.stringify(objects.map(({ object }) => object));
      const names = [...text.matchAll(/%%env_(?!DD_A(?:PI|PP)_KEY)(\w+)%%/g)].flatMap(([, name]) => name ?? []);
      const args = ['--datadog-cluster-name=assumed', ...names.map((name) => `--datadog-template-env=${name}`)];
      return { placeholders: { args, env: Object.fromEntries(names.map((name) => [name, 'assumed'])) } };
    },
    list({ collector, plan }) {
      const templates = collector === 'datadog' ? (plan.description.match(/%%\w+%%/g) ?? []) : [];
      const setting = '--datadog-template-env or --datadog-cluster-name';
      return templates.map((name) => ({ what: `a value for ${name}`, setting }));
    },
  },
};
