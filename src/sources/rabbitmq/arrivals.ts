// RabbitMQ counts a queue's publishes, and its deliveries, on AMQP 0-9-1 channels only. What arrives over AMQP 1.0, MQTT
// or the stream protocol, or by dead-lettering, shows only in the queue's length and in what its consumers take.
import { sum } from '../../support/numbers.ts';
import { isRecord } from '../../support/records.ts';

export type Queue = Record<string, unknown>;

/** The counters of messages that have left the queue for good. */
const DEPARTURES = ['ack', 'deliver_no_ack', 'get_no_ack'];
/** Lengths and counters are reported a few seconds apart, so only the newest steps can show uncounted arrivals. */
const RECENT_STEPS = 4;

/** These ask for a minute of history. A step of ten seconds covers the lag between a length and a counter. */
export const HISTORY_PARAMETERS = { lengths_age: '60', lengths_incr: '10', msg_rates_age: '60', msg_rates_incr: '10' };
export const RATE_COLUMNS = [
  'consumers',
  'message_stats.publish_details.rate',
  ...['messages', ...['publish', ...DEPARTURES].map((name) => `message_stats.${name}`)].flatMap((name) => [
    name,
    `${name}_details.samples.sample`,
  ]),
];

/** Returns undefined if the queue has no counted publish, or if the server has rates switched off. */
export function publishRate({ message_stats: stats }: Queue): number | undefined {
  const rate = isRecord(stats) && isRecord(stats.publish_details) ? stats.publish_details.rate : undefined;
  return typeof rate === 'number' ? rate : undefined;
}

/** Returns a statistic's present value and then its samples, newest first. */
function history(holder: unknown, name: string): number[] {
  if (!isRecord(holder)) return [];
  const details = holder[`${name}_details`];
  const samples = isRecord(details) && Array.isArray(details.samples) ? details.samples.filter(isRecord) : [];
  return [holder[name], ...samples.map(({ sample }) => sample)].filter((value) => typeof value === 'number');
}

function differences(values: readonly number[]): number[] {
  return values.slice(1).map((older, index) => (values[index] ?? older) - older);
}

function maxMagnitude(values: readonly number[]): number {
  return values.reduce((max, value) => Math.max(max, Math.abs(value)), 0);
}

/** Whether the queue has gained more messages in the last minute than RabbitMQ counted as published. */
export function hasUncountedArrivals(queue: Queue): boolean {
  const isStream = queue.type === 'stream';
  const lengths = history(queue, 'messages');
  // A stream shrinks by retention alone, and its consumers take nothing out of it.
  const growth = differences(lengths).map((step) => (isStream ? Math.max(step, 0) : step));
  const departures = isStream ? [] : DEPARTURES.map((name) => differences(history(queue.message_stats, name)));
  const published = differences(history(queue.message_stats, 'publish'));
  if (sum(published) === 0) {
    const recentDepartures = sum(departures.flatMap((each) => each.slice(0, RECENT_STEPS)));
    if (growth.slice(0, RECENT_STEPS).some((step) => step > 0) || recentDepartures > maxMagnitude(lengths)) return true;
  }
  const arrivals = [...growth, ...departures.flat()];
  return sum(arrivals) - sum(published) > maxMagnitude([...arrivals, ...published]);
}

/** A consumer without a channel uses another protocol. It can keep a queue empty while RabbitMQ counts nothing. */
export function hasUncountedConsumer({ consumer_details: consumers }: Queue): boolean {
  const hasChannel = (consumer: unknown): boolean =>
    isRecord(consumer) && isRecord(consumer.channel_details) && consumer.channel_details.name !== undefined;
  return !Array.isArray(consumers) || !consumers.every(hasChannel);
}
