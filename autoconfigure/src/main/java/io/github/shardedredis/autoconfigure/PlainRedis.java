package io.github.shardedredis.autoconfigure;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails;
import org.springframework.core.env.Environment;

/**
 * Notices that the application also names a server for Boot's own Redis connection, whose
 * data would drop out of sight behind the shards.
 */
final class PlainRedis {

	private static final List<String> SERVER_KEYS = List.of("url", "host", "port", "database", "sentinel.master",
			"cluster.nodes", "cluster.nodes[0]", "masterreplica.nodes", "masterreplica.nodes[0]");

	private PlainRedis() {
	}

	static void refuseIfNamed(Environment environment, ListableBeanFactory beans) {
		Stream<String> properties = SERVER_KEYS.stream()
			.map((key) -> "spring.data.redis." + key)
			.filter(environment::containsProperty);
		Stream<String> connections = Arrays
			.stream(beans.getBeanNamesForType(DataRedisConnectionDetails.class, true, false))
			.filter((name) -> !isBootsOwn(beans.getType(name)))
			.map((name) -> "The bean '" + name + "'");
		Stream.concat(properties, connections).findFirst().ifPresent((source) -> {
			throw new InvalidSettingException(ShardedRedisProperties.PREFIX + ".primary",
					source + " names a Redis server too, and nothing says which is the default connection.",
					"Set sharded.redis.primary=false to keep caches, sessions and Boot's templates on that server. "
							+ "Set it to true to put them on the shards, where they will not find that server's data.");
		});
	}

	/** Boot always defines details that only reflect its properties. */
	private static boolean isBootsOwn(@Nullable Class<?> details) {
		return details != null && details != DataRedisConnectionDetails.class
				&& details.getPackageName().equals(DataRedisConnectionDetails.class.getPackageName());
	}

}
