package io.github.shardedredis.autoconfigure;

import redis.clients.jedis.DefaultJedisClientConfig;

/**
 * Adjusts the Jedis settings of each shard, after the properties have been applied. Beans
 * of this type are called in their order.
 */
@FunctionalInterface
public interface ShardClientConfigCustomizer {

	/**
	 * Adjusts the settings of one shard.
	 * @param shardName the shard's name
	 * @param builder its settings so far
	 */
	void customize(String shardName, DefaultJedisClientConfig.Builder builder);

}
