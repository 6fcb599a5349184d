package io.github.shardedredis.topology.internal;

/**
 * The layout record as one server holds it.
 *
 * @param shard which shard that server is
 */
public record RecordCopy(String shard, LayoutRecord record) {

	/** Whether the server could hold keys. If not, it was only listed, or drained. */
	boolean isMember() {
		return this.record.members().containsKey(this.shard);
	}

}
