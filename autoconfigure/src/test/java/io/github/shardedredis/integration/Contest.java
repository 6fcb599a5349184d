package io.github.shardedredis.integration;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.Lock;

import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.integration.redis.util.RedisLockRegistry;
import org.springframework.integration.redis.util.RedisLockRegistry.RedisLockType;

import static org.assertj.core.api.Assertions.assertThat;

/** Lock registries that compete as separate applications would. */
final class Contest implements AutoCloseable {

	static final String PREFIX = "locks";

	private final List<RedisLockRegistry> registries = new CopyOnWriteArrayList<>();

	private final Set<String> held = ConcurrentHashMap.newKeySet();

	/** Its locks outlast any test, so only an unlock can wake a waiter. */
	RedisLockRegistry enter(RedisConnectionFactory factory, RedisLockType type) {
		RedisLockRegistry registry = new RedisLockRegistry(factory, PREFIX, Duration.ofMinutes(10));
		registry.setRedisLockType(type);
		registry.setIdleBetweenTries(Duration.ofMillis(2));
		this.registries.add(registry);
		return registry;
	}

	/** Holds a lock during some work, and fails if it has another owner. */
	void holding(RedisLockRegistry registry, String name, Runnable work) {
		Lock lock = registry.obtain(name);
		lock.lock();
		try {
			assertThat(this.held.add(name)).as("%s has one owner", name).isTrue();
			work.run();
			this.held.remove(name);
		}
		finally {
			lock.unlock();
		}
	}

	@Override
	public void close() {
		this.registries.forEach(RedisLockRegistry::destroy);
	}

}
