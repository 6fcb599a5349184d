package io.github.shardedredis.benchmarks;

import java.util.List;
import java.util.Map;

import org.apache.commons.pool2.impl.GenericObjectPoolConfig;
import org.jspecify.annotations.Nullable;

/**
 * What every contender can do, each in the quickest way that its API offers.
 */
interface Client {

	/** In a mix of reads and writes, one call in so many is a write. */
	int WRITE_INTERVAL = 10;

	@Nullable String get(String key);

	void set(String key, String value);

	@Nullable List<? extends @Nullable Object> multiGet(List<String> keys);

	void multiSet(Map<String, String> entries);

	long delete(List<String> keys);

	/**
	 * Runs the commands in a pipeline, and returns the replies in order, with
	 * {@code true} for a write that succeeded.
	 */
	List<? extends @Nullable Object> pipeline(List<Command> commands);

	void close() throws Exception;

	/**
	 * Returns pool settings under which no caller waits, and nothing is tested, evicted
	 * or published to JMX.
	 */
	static <T> GenericObjectPoolConfig<T> roomyPool() {
		GenericObjectPoolConfig<T> pool = new GenericObjectPoolConfig<>();
		pool.setMaxTotal(-1);
		pool.setMaxIdle(-1);
		pool.setJmxEnabled(false);
		return pool;
	}

	/**
	 * A {@code SET} of the value, or without one a {@code GET}.
	 */
	record Command(String key, @Nullable String value) {
	}

}
