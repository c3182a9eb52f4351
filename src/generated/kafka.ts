// Generated from schemas/collectors/kafka.json by "npm run generate".

/**
 * A Kafka consumer group's lag, summed over every partition of one or more topics. Messages that retention has deleted do not count. It never joins the group or creates a topic.
 */
export interface KafkaConfig {
  /**
   * The bootstrap brokers with commas between them, as `host:9092`, or `kafkas://host:9093` for TLS. It stands instead of a backend and gets no backend's login, so use a backend when the server needs a password or a private CA.
   */
  address?: string;
  /**
   * The consumer group. Takes placeholders.
   */
  group: string;
  /**
   * The topic, or several with commas between them. A missing topic is an error. Takes placeholders. Set this or `topics`.
   */
  topic?: string;
  /**
   * The topics, as a list. Takes placeholders.
   *
   * @minItems 1
   * @maxItems 64
   */
  topics?: string[];
  /**
   * What a partition with no committed offset counts as; match the consumers' `auto.offset.reset`. `earliest` counts every retained message, `latest` none, and `error` fails if it holds any. Unset, it is `earliest`, except that a group that has committed nothing at all, or nothing on a topic that holds messages, is an error, since that is how a misspelt name looks.
   */
  uncommitted?: 'earliest' | 'latest' | 'error';
  /**
   * Caps the value so that the autoscaler asks for no more replicas than the topics have partitions. More consumers than that would sit idle.
   */
  limitToPartitions: boolean;
}
