package io.github.shardedredis.shard;

/**
 * Hears of the traffic to one shard. It runs on callers' threads, so it must be quick and
 * must not throw.
 */
public interface ShardListener {

	/**
	 * Called when a caller has its replies, or has failed to get them.
	 * @param commands how many commands the caller sent together
	 * @param errors how many of them failed
	 * @param nanos how long the caller waited, or -1 for a blocking command and for a
	 * call that was refused unsent
	 */
	void completed(int commands, int errors, long nanos);

	/**
	 * Called when a batch has been written to the shared socket.
	 * @param commands how many commands it held
	 */
	void flushed(int commands);

}
