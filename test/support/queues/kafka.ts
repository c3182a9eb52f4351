import { join } from 'node:path';
import { programs } from '../../../tools/programs.ts';
import { freePort } from '../processes.ts';
import { PYTHON_MOCKS } from './programs.ts';
import { type Scope, startServer } from './server.ts';

/** librdkafka's mock cluster. Brokers are numbered from 1, and partition N is led by each in turn. */
export async function startKafka(t: Scope, brokers: number) {
  const { python } = await programs(PYTHON_MOCKS);
  const controlPort = await freePort();
  async function order(...words: unknown[]): Promise<any> {
    return (await fetch(`http://127.0.0.1:${controlPort}`, { method: 'POST', body: JSON.stringify(words) })).json();
  }
  const args = [join(import.meta.dirname, 'kafka-mock.py'), String(controlPort), String(brokers)];
  const { freeze } = await startServer(t, python, args, { ready: () => order('bootstraps') });
  const addresses: string[] = (await order('bootstraps')).split(',');

  /** Calls `rd_kafka_mock_<name>`. */
  const mock = (name: string, ...values: (string | number)[]) => order('mock', name, ...values);
  const everyBroker = (name: string) => Promise.all(addresses.map((_, index) => mock(name, index + 1)));
  return {
    addresses,
    ports: addresses.map((address) => Number(address.split(':')[1])),
    mock,
    freeze,
    stop: () => everyBroker('broker_set_down'),
    start: () => everyBroker('broker_set_up'),
    /** `counts` has the number of messages for each partition. */
    async createTopic(topic: string, counts: number[], messageBytes = 1): Promise<void> {
      await mock('topic_create', topic, counts.length, 1);
      for (const partition of counts.keys())
        await mock('partition_set_leader', topic, partition, (partition % brokers) + 1);
      await order('produce', topic, counts, messageBytes);
    },
    commit: (group: string, topic: string, offsets: (number | null)[]) => order('commit', group, topic, offsets),
    /** As librdkafka's own client sees them. */
    watermarks: (topic: string, partition: number): Promise<[number, number]> => order('watermarks', topic, partition),
  };
}
