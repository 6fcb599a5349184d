package io.github.shardedredis.reshard;

import java.util.function.Supplier;

import org.springframework.data.redis.core.RedisOperations;
import org.springframework.data.redis.core.SessionCallback;

/**
 * Makes a {@link SessionCallback}, whose generic method takes no lambda.
 */
public final class Sessions {

	private Sessions() {
	}

	public static <T> SessionCallback<T> of(Supplier<T> work) {
		return new SessionCallback<>() {

			@Override
			public <K, V> T execute(RedisOperations<K, V> operations) {
				return work.get();
			}

		};
	}

}
