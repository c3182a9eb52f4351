// Reads a number of connections from nginx's stub_status page.
export default ({ http }, { MetricError, tenantBackend }) => ({
  name: 'nginx-status',
  registrations: [{ type: 'External', name: 'nginx-status' }],
  schema: {
    type: 'object',
    additionalProperties: false,
    required: ['url'],
    properties: {
      url: { type: 'string', maxLength: 2048 },
      state: { type: 'string', enum: ['Reading', 'Writing', 'Waiting'], default: 'Writing' },
    },
  },

  plan({ url, state }) {
    const backend = tenantBackend(url, 'url');
    return { backend, request: { state }, description: `${state} connections of ${backend.name}` };
  },

  async collect({ state }, { backend, signal }) {
    const { status, body } = await http.request({ backend, signal, maxBytes: 4096 });
    const count = new RegExp(`${state}: (\\d+)`).exec(body)?.[1];
    if (status !== 200 || count === undefined) {
      throw new MetricError('BadResponse', `${backend.name} serves no status page there`, 'turn stub_status on');
    }
    return { kind: 'value', value: Number(count) };
  },
});
