package io.github.shardedredis.autoconfigure;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

import org.junit.jupiter.api.Test;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.predicate.RuntimeHintsPredicates;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisStringCommands;

import static org.assertj.core.api.Assertions.assertThat;

class ShardedRedisRuntimeHintsTests {

	@Test
	void coverEveryInterfaceThatAConnectionHandsOut() {
		RuntimeHints hints = new RuntimeHints();
		new ShardedRedisRuntimeHints().registerHints(hints, getClass().getClassLoader());
		List<Class<?>> accessed = Arrays.stream(RedisConnection.class.getMethods())
			.<Class<?>>map(Method::getReturnType)
			.filter((type) -> type.getSimpleName().matches("Redis.*Commands"))
			.toList();
		assertThat(accessed).contains(RedisStringCommands.class);
		Stream.concat(accessed.stream(), Stream.of(RedisConnection.class)).forEach((type) -> {
			assertThat(RuntimeHintsPredicates.proxies().forInterfaces(type)).accepts(hints);
			assertThat(type.getDeclaredMethods()).filteredOn((method) -> Modifier.isPublic(method.getModifiers()))
				.allMatch((method) -> RuntimeHintsPredicates.reflection().onMethodInvocation(method).test(hints));
		});
	}

}
