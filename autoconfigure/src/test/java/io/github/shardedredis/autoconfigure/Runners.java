package io.github.shardedredis.autoconfigure;

import java.util.stream.IntStream;

import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.ssl.SslAutoConfiguration;
import org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.test.RedisShards;

/**
 * Context runners with our auto-configurations and Boot's own for Redis.
 */
public final class Runners {

	private Runners() {
	}

	public static ApplicationContextRunner plain() {
		return new ApplicationContextRunner()
			.withConfiguration(AutoConfigurations.of(ShardedRedisAutoConfiguration.class,
					ShardedRedisSecondaryAutoConfiguration.class, ShardedRedisActuatorAutoConfiguration.class,
					DataRedisAutoConfiguration.class, SslAutoConfiguration.class));
	}

	/** The timeout is generous, for a machine under load. */
	public static ApplicationContextRunner on(RedisShards shards) {
		return plain().withPropertyValues("sharded.redis.timeout=20s")
			.withPropertyValues(shards.properties().entrySet().stream().map(Object::toString).toArray(String[]::new));
	}

	public static String keyOn(HashRing ring, String shard, String prefix) {
		return IntStream.iterate(0, (index) -> index + 1)
			.mapToObj((index) -> prefix + index)
			.filter((key) -> ring.shardFor(key).name().equals(shard))
			.findFirst()
			.orElseThrow();
	}

}
