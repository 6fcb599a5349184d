package io.github.shardedredis.shard;

/**
 * How a shard is doing, as this instance sees it.
 */
public enum ShardState {

	/** It has not been contacted yet. */
	UNKNOWN,

	/** It serves. */
	UP,

	/**
	 * It answers, but with errors: it is loading, busy, full of clients, or denies us.
	 */
	FAULTY,

	/**
	 * It refuses connections or answers nothing. With the breaker on, its keys fail at
	 * once.
	 */
	DOWN

}
