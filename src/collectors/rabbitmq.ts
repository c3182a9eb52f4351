import { setImmediate as nextTurn } from 'node:timers/promises';
import schema from '../../schemas/collectors/rabbitmq.json' with { type: 'json' };
import type { RabbitmqConfig } from '../generated/rabbitmq.ts';
import { abortError, jsonOf } from '../net/failures.ts';
import { invalidConfiguration, MetricError } from '../support/errors.ts';
import { sum } from '../support/numbers.ts';
import { isRecord } from '../support/records.ts';
import { compileRegex } from '../support/regex.ts';
import { aggregate } from './aggregate.ts';
import type { CollectContext, Collector, CollectorServices, Subject } from './collector.ts';
import { chooseBackend, type Dialect } from './connections/address.ts';
import { countOf } from './connections/counts.ts';
import { nameOf } from './connections/names.ts';
import { expandPlaceholders } from './placeholders.ts';
import { plannedBackend } from './source-backend.ts';

type RabbitmqRequest = Omit<RabbitmqConfig, 'address'>;
type Queue = Record<string, unknown>;

const DIALECT: Dialect = { schemes: { http: false, https: true }, example: 'http://host:15672, the management API' };
const COLUMNS = 'name,type,state,messages_ready,messages_unacknowledged,message_stats.publish_details.rate';
/** AMQP's own limit. */
const LONGEST_NAME = 255;
const STEPS_PER_TURN = 100_000;
const FIELDS = {
  ready: ['messages_ready'],
  unacknowledged: ['messages_unacknowledged'],
  total: ['messages_ready', 'messages_unacknowledged'],
};
/** A queue in one of these states may still carry its last counts. */
const DEAD_STATES = new Set<unknown>(['down', 'crashed', 'stopped', 'minority', 'terminated']);

/** In a URL these two are steps, however they are escaped. */
function segmentOf(setting: string, text: string, subject: Subject): string {
  const name = nameOf(setting, text, subject).toWellFormed();
  if (name !== '.' && name !== '..') return name;
  throw invalidConfiguration(`${setting} cannot be "${name}"`, 'use another name');
}

function selectionOf({ queue, pattern }: RabbitmqConfig, subject: Subject): { queue: string } | { pattern: string } {
  if (queue !== undefined && pattern === undefined) return { queue: segmentOf('queue', queue, subject) };
  if (pattern === undefined || queue !== undefined) {
    throw invalidConfiguration('the queues must be named in exactly one way', 'set either queue or pattern');
  }
  const expanded = expandPlaceholders(pattern.trim(), subject, (value) =>
    value.replace(/[\\^$.*+?()[\]{}|-]/g, '\\$&'),
  );
  compileRegex(expanded, 'pattern');
  return { pattern: expanded };
}

/** Undefined for a queue to which nothing has been published, and for all where rates are switched off. */
function publishRateOf({ message_stats: stats }: Queue): number | undefined {
  const rate = isRecord(stats) && isRecord(stats.publish_details) ? stats.publish_details.rate : undefined;
  return typeof rate === 'number' ? rate : undefined;
}

/** `label` never has a name from the answer, which would let a tenant list the queues behind a shared backend. */
function measureQueue(queue: Queue, measure: RabbitmqConfig['measure'], label: string): number {
  if (DEAD_STATES.has(queue.state)) throw new MetricError('QueryRejected', `${label} is down`, 'check its node');
  if (queue.messages_ready === undefined) {
    const fix = "wait a few seconds if it is new; otherwise check that the management plugin's statistics are on";
    throw new MetricError('BadResponse', `RabbitMQ has no statistics for ${label}`, fix);
  }
  if (measure === 'publishRate') return publishRateOf(queue) ?? 0;
  if (queue.type === 'stream') {
    const what = `${label} is a stream, which keeps the messages that are done`;
    throw new MetricError('QueryRejected', what, 'set measure to publishRate');
  }
  return sum(FIELDS[measure].map((field) => countOf(queue[field], field, 'RabbitMQ')));
}

/** A tenant chooses both the pattern and the server, so the matching must not hold the event loop. */
async function matching(queues: readonly Queue[], pattern: string, signal: AbortSignal): Promise<Queue[]> {
  const matcher = compileRegex(pattern, 'pattern');
  const found: Queue[] = [];
  let steps = 0;
  for (const queue of queues) {
    const name = String(queue.name);
    if (matcher.testExact(name)) found.push(queue);
    steps += (1 + name.length) * matcher.programSize();
    if (steps < STEPS_PER_TURN) continue;
    steps = 0;
    await nextTurn();
    if (signal.aborted) throw abortError(signal, 'RabbitMQ');
  }
  return found;
}

export function createRabbitmqCollector({ http }: CollectorServices): Collector<RabbitmqConfig, RabbitmqRequest> {
  async function get(path: string[], columns: string, wanted: string, context: CollectContext): Promise<unknown> {
    const { signal } = context;
    const backend = plannedBackend(context);
    const query = new URLSearchParams({ columns });
    const response = await http.request({
      backend,
      path: `/api/${path.map(encodeURIComponent).join('/')}`,
      query,
      signal,
    });
    if (response.status === 404) {
      const fix = "check the name, and that the address is the management API's";
      throw new MetricError('QueryRejected', `${backend.name} has no ${wanted}`, fix);
    }
    // The login is good, and may well serve other vhosts.
    if (response.status === 401 && response.body.includes('virtual host')) {
      const fix = 'give the user permissions in the vhost; empty ones will do';
      throw new MetricError('QueryRejected', `${backend.name} denied access to ${wanted}`, fix);
    }
    return jsonOf(response, backend.name);
  }

  async function fetchQueues(
    { vhost, queue, pattern = '' }: RabbitmqRequest,
    context: CollectContext,
  ): Promise<Queue[]> {
    const found =
      queue === undefined
        ? await get(['queues', vhost], COLUMNS, `vhost "${vhost}"`, context)
        : [await get(['queues', vhost, queue], COLUMNS, `queue "${queue}" in vhost "${vhost}"`, context)];
    if (
      !Array.isArray(found) ||
      !found.every(
        (each): each is Queue => isRecord(each) && typeof each.name === 'string' && each.name.length <= LONGEST_NAME,
      )
    ) {
      throw new MetricError('BadResponse', 'the answer does not describe queues', `use ${DIALECT.example}`);
    }
    return queue === undefined ? matching(found, pattern, context.signal) : found;
  }

  async function requireRates(context: CollectContext): Promise<void> {
    const overview = await get(['overview'], 'rates_mode', 'overview', context);
    if (isRecord(overview) && (overview.rates_mode === 'basic' || overview.rates_mode === 'detailed')) return;
    throw new MetricError('BadResponse', 'RabbitMQ does not record rates', 'set its management.rates_mode to basic');
  }

  return {
    name: 'rabbitmq',
    schema,
    registrations: [{ type: 'External', name: 'rabbitmq' }],

    plan(config, context) {
      const { measure, aggregator } = config;
      const backend = chooseBackend(config.address, context, DIALECT);
      const vhost = segmentOf('vhost', config.vhost, context.subject);
      const selection = selectionOf(config, context.subject);
      const queues = 'queue' in selection ? `queue ${selection.queue}` : `queues ${selection.pattern} (${aggregator})`;
      const description = `${measure} of ${queues} in vhost ${vhost}`;
      return { backend, request: { ...selection, vhost, measure, aggregator }, description };
    },

    async collect(request, context) {
      const { vhost, queue, measure, aggregator } = request;
      const queues = await fetchQueues(request, context);
      if (queues.length === 0) {
        const fix = 'check the pattern, which must match the whole name, or set on-empty to zero';
        return { kind: 'empty', what: `no queue in vhost "${vhost}" matches the pattern`, fix };
      }
      const label = queue === undefined ? 'a queue that matches the pattern' : `queue "${queue}"`;
      const values = queues.map((each) => measureQueue(each, measure, label));
      if (measure === 'publishRate' && queues.every((each) => publishRateOf(each) === undefined)) {
        await requireRates(context);
      }
      return { kind: 'value', value: aggregate(values, aggregator, 'queues') };
    },
  };
}
