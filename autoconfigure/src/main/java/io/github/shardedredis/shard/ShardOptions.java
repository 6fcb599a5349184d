package io.github.shardedredis.shard;

import java.time.Duration;

import org.springframework.util.Assert;

/**
 * How connections to one shard are shared.
 *
 * @param autoPipelining whether concurrent callers share one socket
 * @param breaker whether the keys of a shard that is down fail at once
 * @param maxActive the most pooled connections, which serve {@code WATCH}, large requests
 * and, without auto-pipelining, every command
 * @param maxBlocking the most blocking commands that may wait at once
 * @param maxWait how long a caller waits for a pooled connection
 */
public record ShardOptions(boolean autoPipelining, boolean breaker, int maxActive, int maxBlocking, Duration maxWait) {

	/** The options that apply where none are configured. */
	public static final ShardOptions DEFAULTS = new ShardOptions(true, true, 64, 1024, Duration.ofSeconds(2));

	public ShardOptions {
		Assert.isTrue(maxActive > 0 && maxBlocking > 0, "A pool needs room for at least one connection");
		Assert.isTrue(!maxWait.isNegative(), "The wait for a pooled connection must not be negative");
	}

}
