package io.github.shardedredis.topology;

/**
 * The stage of a layout's life.
 */
public enum Phase {

	/** The first start has not claimed every shard yet. Nothing is served. */
	FORMING,

	/** Every key is on its owner. */
	STABLE,

	/**
	 * A reshard is shutting out stale connections. Commands on keys that change owner
	 * wait.
	 */
	FENCING,

	/** A reshard is moving keys. */
	MOVING

}
