import { resourcePath } from '../../kube/client.ts';
import type { Lease } from '../../kube/lease.ts';
import { LEASES } from '../../kube/resources.ts';
import { sleep } from '../../support/clock.ts';
import { type Finding, ok, problem } from './finding.ts';
import { find, type Installation, logsAdvice } from './installation.ts';
import { readServeFlags } from './serve-flags.ts';

const RENEWAL_WAIT_MS = 6000;

export async function checkLease(installation: Installation): Promise<Finding[]> {
  const { service, clock, signal } = installation;
  const leaseName = readServeFlags(installation).text('lease-name') ?? '';
  const name = `${service.namespace}/${leaseName}`;
  const read = async (): Promise<Lease['spec']> =>
    (await find<Lease>(installation, resourcePath(LEASES, service.namespace, leaseName)))?.spec;
  const leaderless = (what: string): Finding[] => [
    problem(
      `${what}, so no status or Event is written`,
      `a running replica takes it within 20s; ${logsAdvice(installation)}`,
    ),
  ];

  let lease = await read();
  if (!lease?.holderIdentity) return leaderless(`no replica holds the Lease ${name}`);
  const { renewTime, leaseDurationSeconds = 0 } = lease;
  if (!(Math.abs(clock.now() - Date.parse(renewTime ?? '')) <= leaseDurationSeconds * 1000)) {
    // This machine's clock may differ from the holder's, so only a Lease that stands still counts as run out.
    await sleep(clock, RENEWAL_WAIT_MS, signal);
    lease = await read();
    if (lease?.renewTime === renewTime) return leaderless(`the Lease ${name} was last renewed at ${renewTime}`);
  }
  return [ok(`${lease?.holderIdentity} holds the Lease ${name}`)];
}
