import { API_SERVICE_NAMES, type ApiService } from '../../api/certificates/api-services.ts';
import { hasCode } from '../../kube/client.ts';
import { conditionIn } from '../../kube/conditions.ts';
import { errorMessage } from '../../support/errors.ts';
import { type Finding, ok, problem, REAPPLY } from './finding.ts';
import { type Installation, logsAdvice } from './installation.ts';
import { readServeFlags } from './serve-flags.ts';

const READ_TIMEOUT_MS = 10_000;

function unavailableFix(reason: string | undefined, installation: Installation): string {
  switch (reason) {
    case 'ServiceNotFound':
    case 'ServicePortError':
      return `${REAPPLY}, which makes the Service and the APIService agree`;
    case 'EndpointsNotFound':
    case 'MissingEndpoints':
      return `no ready pod matches the Service's selector; ${logsAdvice(installation)}`;
    default:
      return (
        "let the control plane reach the pods' HTTPS port through any firewall and NetworkPolicy, or set the " +
        `chart's hostNetwork; if it answers with an error, ${logsAdvice(installation)}`
      );
  }
}

function unavailability(apiService: ApiService): string | undefined {
  const available = conditionIn(apiService.status, 'Available');
  if (available?.status === 'True') return undefined;
  return `is not Available, which blocks the deletion of namespaces (${available?.message ?? 'not judged yet'})`;
}

async function checkOwn(apiService: ApiService, installation: Installation): Promise<Finding> {
  const { name } = apiService.metadata;
  const unavailable = unavailability(apiService);
  const reason = conditionIn(apiService.status, 'Available')?.reason;
  if (unavailable) return problem(`${name} ${unavailable}`, unavailableFix(reason, installation));
  // Kubernetes' own check of availability does not verify the certificate. A real request does.
  const [version, ...group] = name.split('.');
  const { kube, signal } = installation;
  try {
    await kube.request({ path: `/apis/${group.join('.')}/${version}`, timeoutMs: READ_TIMEOUT_MS, signal });
    return ok(`${name} is Tidegauge's, and answers`);
  } catch (error) {
    const logs = logsAdvice(installation);
    const fix = hasCode(error, 503) ? `make caBundle hold the CA of the certificate that is served, or ${logs}` : logs;
    return problem(`${name} is Available, but a request fails: ${errorMessage(error)}`, fix);
  }
}

function checkOther(apiService: ApiService, wanted: boolean, switchOff: string): Finding {
  const { name } = apiService.metadata;
  const { service } = apiService.spec;
  const owned = `${name} belongs to ${service ? `the Service ${service.namespace}/${service.name}` : 'no Service'}`;
  const unavailable = unavailability(apiService);
  if (unavailable) {
    return problem(`${owned} and ${unavailable}`, `mend that adapter, or run "kubectl delete apiservice ${name}"`);
  }
  if (!wanted) return ok(owned);
  return problem(owned, `${REAPPLY} to take it over, once that adapter's installer lets go of it; or ${switchOff}`);
}

export function checkApiServices(installation: Installation): Promise<Finding[]> {
  const checks = API_SERVICE_NAMES.map(async (name) => {
    const api = name.includes('.custom.') ? 'custom' : 'external';
    const wanted = readServeFlags(installation).boolean(`enable-${api}-metrics-api`);
    const switchOff = `switch this API off (the chart's apis.${api}=false, or --enable-${api}-metrics-api=false)`;
    const apiService = installation.apiServices.find(({ metadata }) => metadata.name === name);
    if (!apiService && !wanted) return ok(`${name} is switched off`);
    if (!apiService) return problem(`${name} is not registered`, `${REAPPLY}, or ${switchOff}`);
    if (!installation.ownApiServices.includes(apiService)) return checkOther(apiService, wanted, switchOff);
    if (wanted) return checkOwn(apiService, installation);
    const fix = `switch it on, or run "kubectl delete apiservice ${name}"`;
    return problem(`${name} points at Tidegauge, in which this API is switched off`, fix);
  });
  return Promise.all(checks);
}
