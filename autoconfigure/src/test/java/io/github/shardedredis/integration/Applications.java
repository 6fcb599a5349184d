package io.github.shardedredis.integration;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.autoconfigure.ShardedRedisAutoConfiguration;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.test.RedisShards;

import static org.assertj.core.api.Assertions.assertThat;

/** Applications that reach their shards by configuration alone. */
final class Applications {

	private Applications() {
	}

	static WebApplicationContextRunner on(RedisShards shards, Class<?>... autoConfigurations) {
		return new WebApplicationContextRunner()
			.withConfiguration(
					AutoConfigurations.of(ShardedRedisAutoConfiguration.class, DataRedisAutoConfiguration.class))
			.withConfiguration(AutoConfigurations.of(autoConfigurations))
			.withPropertyValues(properties(shards));
	}

	static String[] properties(RedisShards shards) {
		Map<String, String> properties = new HashMap<>(shards.properties());
		properties.put("sharded.redis.timeout", "20s");
		return properties.entrySet().stream().map(Object::toString).toArray(String[]::new);
	}

	static ConditionFactory patiently() {
		return Awaitility.await().pollInSameThread().pollInterval(Duration.ofMillis(10)).atMost(Duration.ofSeconds(30));
	}

	/** Lists keys by asking each server itself. */
	static List<Set<String>> keysByShard(RedisShards shards, int database, String pattern) {
		return shards.servers().stream().map((server) -> {
			try (Jedis client = server.client()) {
				client.select(database);
				return client.keys(pattern);
			}
		}).toList();
	}

	/** Waits until each server has so many channels and patterns subscribed to. */
	static void awaitTopics(RedisShards shards, long count) {
		for (RedisServer server : shards.servers()) {
			try (Jedis client = server.client()) {
				patiently().untilAsserted(
						() -> assertThat(client.pubsubChannels().size() + client.pubsubNumPat()).isEqualTo(count));
			}
		}
	}

}
