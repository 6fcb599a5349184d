package io.github.shardedredis.topology.internal;

import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;

import io.github.shardedredis.shard.internal.Replies;
import io.github.shardedredis.shard.internal.ShardClient;
import io.github.shardedredis.topology.LayoutException;

/**
 * Words each way in which configuration and record can disagree, with its cure.
 */
final class Refusals {

	private Refusals() {
	}

	static LayoutException otherRing(ShardClient client, RecordCopy copy, ReservedKeys keys) {
		return new LayoutException(
				"The server of node " + client.node() + " belongs to another ring, where it is shard '" + copy.shard()
						+ "' of " + copy.record().members().keySet() + ".",
				"Correct the node's address or database. If that ring is gone for good, empty the database, "
						+ "which also removes its key " + Replies.printable(keys.layout()) + ".");
	}

	static LayoutException otherShard(ShardClient client, RecordCopy copy) {
		return new LayoutException(
				"The server of node " + client.node() + " holds the keys of shard '" + copy.shard() + "'.",
				"Give that node 'name: " + copy.shard() + "', or correct its address. A shard cannot be renamed, "
						+ "and no two nodes may lead to one database.");
	}

	static LayoutException missingNodes(LayoutRecord record, List<String> missing) {
		String tokens = missing.stream()
			.map((name) -> Objects.requireNonNull(record.members().get(name)).token(name))
			.collect(Collectors.joining(","));
		return new LayoutException(
				"The keys are spread over the shards " + record.live() + ", but sharded.redis.nodes lacks " + missing
						+ ".",
				"List every one of them, and check whether a profile or an environment variable replaces the list. "
						+ "To remove a shard, give it weight 0 and reshard first. If its data is gone for good, set "
						+ "sharded.redis.lost=" + tokens + ".");
	}

	static LayoutException strangeServer(ShardClient client, LayoutRecord.Member member) {
		return new LayoutException(
				"Shard '" + client.name() + "' was recorded at another address than " + client.node().location()
						+ ", and the server there does not carry its record, so it may not hold its keys.",
				"Correct the node's address. If the old server is gone for good and this one replaces it, set "
						+ "sharded.redis.lost=" + member.token(client.name()) + ".");
	}

	static LayoutException rivalRecord(ShardClient client, long epoch) {
		return new LayoutException(
				"Shard " + client.node() + " holds a different layout for epoch " + epoch + " than this instance.",
				"Restart this instance. If that does not help, delete the layout record on the shards that hold the wrong one.");
	}

	static LayoutException noWitness(ShardClient client) {
		return new LayoutException(
				"Shard " + client.node() + " has lost its layout record, and no other shard can confirm the layout.",
				"It rejoins by itself once a shard that has the record answers. "
						+ "If every shard has lost it during a reshard, restart the application.");
	}

}
