package io.github.shardedredis.autoconfigure;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.data.redis.connection.RedisCommandsProvider;
import org.springframework.data.redis.connection.RedisConnection;

/**
 * Hints for a native image: commands are routed through JDK proxies and called by
 * reflection, and a node can be bound from one string.
 */
class ShardedRedisRuntimeHints implements RuntimeHintsRegistrar {

	@Override
	public void registerHints(RuntimeHints hints, @Nullable ClassLoader classLoader) {
		Stream<Class<?>> commands = Arrays.stream(RedisCommandsProvider.class.getMethods()).map(Method::getReturnType);
		Stream.concat(Stream.of(RedisConnection.class), commands).forEach((type) -> {
			hints.proxies().registerJdkProxy(type);
			hints.reflection().registerType(type, MemberCategory.INVOKE_PUBLIC_METHODS);
		});
		hints.reflection().registerType(NodeProperties.class, MemberCategory.INVOKE_PUBLIC_CONSTRUCTORS);
	}

}
