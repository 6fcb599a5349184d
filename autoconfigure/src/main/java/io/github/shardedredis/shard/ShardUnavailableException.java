package io.github.shardedredis.shard;

import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.RedisConnectionFailureException;

/**
 * A shard could not be reached, or did not answer. The command was not sent anywhere
 * else, and is never sent again.
 */
public class ShardUnavailableException extends RedisConnectionFailureException {

	private final String shard;

	private final boolean outcomeUnknown;

	/**
	 * Creates an exception.
	 * @param message what happened
	 * @param shard the shard's name
	 * @param outcomeUnknown whether the command may have run
	 * @param cause the failure underneath
	 */
	public ShardUnavailableException(String message, String shard, boolean outcomeUnknown, @Nullable Throwable cause) {
		super(message, cause);
		this.shard = shard;
		this.outcomeUnknown = outcomeUnknown;
	}

	/**
	 * Returns the name of the shard.
	 * @return the name
	 */
	public String getShard() {
		return this.shard;
	}

	/**
	 * Returns whether the command may have run. If not, it is safe to try again.
	 * @return {@code true} if it was sent and no reply came
	 */
	public boolean isOutcomeUnknown() {
		return this.outcomeUnknown;
	}

}
