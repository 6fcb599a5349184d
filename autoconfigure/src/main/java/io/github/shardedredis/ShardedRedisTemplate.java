package io.github.shardedredis;

import java.util.LinkedHashMap;
import java.util.Map;

import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.serializer.RedisSerializer;

import io.github.shardedredis.connection.ShardedRedisConnectionFactory;
import io.github.shardedredis.ring.Shard;

/**
 * A {@link RedisTemplate} whose keys are spread over several Redis servers. A key is
 * placed by its serialized form.
 *
 * @param <K> the type of keys
 * @param <V> the type of values
 */
public class ShardedRedisTemplate<K, V> extends RedisTemplate<K, V> {

	/**
	 * Creates a template. Set its serializers, and then call
	 * {@link #afterPropertiesSet()} unless it is a bean.
	 * @param factory the shards
	 */
	@SuppressWarnings("this-escape")
	public ShardedRedisTemplate(ShardedRedisConnectionFactory factory) {
		setConnectionFactory(factory);
	}

	/**
	 * Returns a template that is ready to use, with keys and values as UTF-8 text.
	 * @param factory the shards
	 * @return the template
	 */
	public static ShardedRedisTemplate<String, String> ofStrings(ShardedRedisConnectionFactory factory) {
		ShardedRedisTemplate<String, String> template = new ShardedRedisTemplate<>(factory);
		template.setDefaultSerializer(RedisSerializer.string());
		template.afterPropertiesSet();
		return template;
	}

	/**
	 * Returns the shard that owns a key under the ring in force.
	 * @param key the key, which this template's key serializer is applied to
	 * @return the owner
	 */
	@SuppressWarnings("unchecked")
	public Shard shardFor(K key) {
		RedisSerializer<K> serializer = (RedisSerializer<K>) getKeySerializer();
		return factory().getRing().shardFor((serializer != null) ? serializer.serialize(key) : (byte[]) key);
	}

	/**
	 * Runs a callback on one shard. Commands without keys go to that shard alone, and a
	 * key that belongs to another is refused. It takes no part in an ongoing transaction.
	 * @param <T> the type of the result
	 * @param shard the shard's name
	 * @param action the callback
	 * @return the callback's result
	 */
	public <T extends @Nullable Object> T executeOnShard(String shard, RedisCallback<T> action) {
		try (RedisConnection connection = factory().getConnection(shard)) {
			return action.doInRedis(connection);
		}
	}

	/**
	 * Runs a callback on each shard that can hold keys, one after another, and stops at
	 * the first that fails.
	 * @param <T> the type of the results
	 * @param action the callback, which is run as by {@link #executeOnShard}
	 * @return the results by shard name, in name order
	 */
	public <T extends @Nullable Object> Map<String, T> executeOnEachShard(RedisCallback<T> action) {
		Map<String, T> results = new LinkedHashMap<>();
		factory().getShardNames().forEach((shard) -> results.put(shard, executeOnShard(shard, action)));
		return results;
	}

	private ShardedRedisConnectionFactory factory() {
		return (ShardedRedisConnectionFactory) getRequiredConnectionFactory();
	}

}
