import t from 'tap';
import { createScrapeCollector } from '../../../../src/sources/scrape/collector.ts';
import { fakeClock } from '../../../support/fake-clock.ts';
import { readyPod } from '../../../support/pods.ts';
import { collect, listen, testServices } from '../../../support/services.ts';

/** Each call of the result scrapes one page a second later, and says what came of it. A number is an HTTP status. */
async function follow(t: any, config = {}) {
  const clock = fakeClock();
  const collector = createScrapeCollector(testServices(t, { clock }));
  let page: string | number = '';
  const server = await listen(t, (_request, response) =>
    typeof page === 'number' ? response.writeHead(page).end() : response.end(page),
  );
  const memory = new Map();
  const settings = { endpoint: server.url, series: 'c', rate: '3s', aggregator: 'sum', ...config };
  return async (...pages: (string | number)[]) => {
    const outcomes: string[] = [];
    for (page of pages) {
      await clock.advance(1000);
      const reading: any = await collect(collector, settings, { memory }).catch(() => ({ kind: 'error' }));
      outcomes.push(reading.kind === 'value' ? `${reading.value}${reading.provisional ? '?' : ''}` : reading.kind);
    }
    return outcomes.join(' ');
  };
}

const counts = (...values: number[]) => values.map((value) => `c ${value}`);
const STEADY = counts(0, 90, 180, 270);

t.test('a counter that leaves the page is no data at once, and starts afresh when it returns', async (t) => {
  const next = await follow(t);
  t.equal(await next(...STEADY), 'error 90? 90? 90');
  t.equal(await next('other 1', 'other 1'), 'empty empty');
  t.equal(await next(...counts(540, 630, 720, 810)), 'error 90? 90? 90');
});

t.test('time before a counter first shows is not part of its window', async (t) => {
  const next = await follow(t);
  t.equal(await next('x 1', 'x 1', 'x 1', 'x 1', ...STEADY), 'empty empty empty empty error 90? 90? 90');
});

t.test('a reset hides load, until it has left the window', async (t) => {
  const next = await follow(t);
  await next(...STEADY);
  t.equal(await next(...counts(0, 90, 180, 270)), '60? 60? 60? 90');
});

t.test('so does a busy series that leaves, but not an idle one', async (t) => {
  const next = await follow(t);
  const page = (a: number, more = '') => `c{k="a"} ${a}\n${more}`;
  await next(...[0, 30, 60, 90].map((count) => page(count, `c{k="busy"} ${count}\nc{k="idle"} 5`)));
  t.equal(await next(page(120, 'c{k="busy"} 120')), '60');
  t.equal(await next(page(150), page(180), page(210), page(240)), '50? 40? 30? 30');
});

t.test('so does an outage, in which a reset could pass unseen', async (t) => {
  const next = await follow(t);
  await next(...STEADY);
  t.equal(await next(500, ...counts(450, 540, 630, 720)), 'error 90? 90? 90? 90');
});

t.test('so does a sample that is no number', async (t) => {
  const next = await follow(t);
  await next(...STEADY);
  t.equal(await next('c NaN', ...counts(450, 540, 630, 720)), 'NaN? 30? 30? 60? 90');
});

t.test('a negative count is no count, and the next one is not growth from it', async (t) => {
  const next = await follow(t);
  await next(...STEADY);
  t.equal(await next(...counts(-1, 450, 540, 630, 720)), 'NaN? 30? 30? 60? 90');
});

t.test('a new pod is warming up, and not failing', async (t) => {
  const clock = fakeClock();
  const collector = createScrapeCollector(testServices(t, { clock }));
  const server = await listen(t, (_request, response) => response.end('c 1'));
  const [memory, config] = [new Map(), { series: 'c', rate: '3s', port: 'metrics' }];
  const read = (...names: string[]): Promise<any> =>
    collect(collector, config, {
      subject: { type: 'Pods' },
      pods: names.map((name) => readyPod(name, server.port)),
      memory,
    });
  await t.rejects(read('old'), /too little of the 3s window/);
  await clock.advance(1000);
  const { values, warmingUp } = await read('old', 'new');
  t.strictSame([[...values], [...warmingUp]], [[['old', 0]], ['new']]);
});
