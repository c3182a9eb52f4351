// Generated from schemas/collectors/rabbitmq.json by "npm run generate".

/**
 * The messages in a RabbitMQ queue, or the rate at which they arrive, from the management plugin's HTTP API. A missing queue is an error, and so is one whose statistics are missing.
 */
export interface RabbitmqConfig {
  /**
   * The management API, as `http://host:15672`; not the AMQP port. It stands instead of a backend and gets no backend's login, so use a backend when the server needs a password or a private CA.
   */
  address?: string;
  /**
   * The virtual host, not URL-encoded. Takes placeholders.
   */
  vhost: string;
  /**
   * The name of the queue. Takes placeholders. Set this or `pattern`.
   */
  queue?: string;
  /**
   * An RE2 regular expression that must match the whole name, such as `orders\..*`. If no queue matches, `on-empty` decides. Placeholders match literally.
   */
  pattern?: string;
  /**
   * `ready` is the messages that wait, `unacknowledged` those that consumers hold, `total` both, and `publishRate` the messages that are published to it over AMQP 0-9-1 each second; it is an error when messages arrive in other ways.
   */
  measure: 'total' | 'ready' | 'unacknowledged' | 'publishRate';
  /**
   * How the queues that match `pattern` become one number.
   */
  aggregator: 'sum' | 'avg' | 'min' | 'max';
}
