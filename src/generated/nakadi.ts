// Generated from schemas/collectors/nakadi.json by "npm run generate".

/**
 * The backlog of Nakadi subscriptions. Give `subscription-id`, or all of `owning-application`, `event-types` and `consumer-group`, which may match up to 200 subscriptions.
 */
export interface NakadiConfig {
  /**
   * The sum of unconsumed events over all partitions, or the greatest lag of any.
   */
  metricType: 'unconsumed-events' | 'consumer-lag-seconds';
  /**
   * The subscription. It wins over the three filters.
   */
  subscriptionId?: string;
  /**
   * The application that owns the subscriptions.
   */
  owningApplication?: string;
  /**
   * Event types that the subscriptions read.
   *
   * @maxItems 32
   */
  eventTypes?: string[];
  /**
   * The subscriptions' consumer group.
   */
  consumerGroup?: string;
}
