// The least that any Node adapter could cost: HTTP/2 over mutual TLS, and a constant answer.
// Plain JavaScript, because stripping types would add to its memory.
import { createSecureServer } from 'node:http2';

const { cert, key, ca } = JSON.parse(process.env.FLOOR_TLS);
const item = { metricName: 'load', metricLabels: {}, timestamp: '2026-01-01T00:00:00Z', value: '1767225600123m' };
const body = JSON.stringify({
  kind: 'ExternalMetricValueList',
  apiVersion: 'external.metrics.k8s.io/v1beta1',
  metadata: {},
  items: [item],
});

const server = createSecureServer({ cert, key, ca, requestCert: true });
server.on('stream', (stream) => {
  stream.respond({ ':status': 200, 'content-type': 'application/json' });
  stream.end(body);
});
server.listen(Number(process.env.FLOOR_PORT), '127.0.0.1', () => console.log('listening'));
