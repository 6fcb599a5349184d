package io.github.shardedredis.topology.internal;

import java.util.List;
import java.util.stream.Collectors;

import io.github.shardedredis.shard.internal.Replies;
import io.github.shardedredis.shard.internal.ShardClient;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.LayoutOptions;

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

	static LayoutException missingNodes(LayoutRecord record, List<String> missing, LayoutOptions options) {
		return new LayoutException(
				"The keys are spread over the shards " + record.live() + ", but sharded.redis.nodes lacks " + missing
						+ ".",
				"List every one of them, and check whether a profile or an environment variable replaces the list. "
						+ "To remove a shard, give it weight 0 and reshard first. If its data is gone for good, set "
						+ lost(record, missing, options) + ".");
	}

	static LayoutException strangeServer(ShardClient client, LayoutRecord record, LayoutOptions options) {
		return new LayoutException(
				"Shard '" + client.name() + "' was recorded at another address than " + client.node().location()
						+ ", and the server there does not carry its record, so it may not hold its keys.",
				"Correct the node's address. If the old server is gone for good and this one replaces it, set "
						+ lost(record, List.of(client.name()), options) + ".");
	}

	/**
	 * Keeps the configured tokens that still count, since losses are recorded at once.
	 */
	private static String lost(LayoutRecord record, List<String> names, LayoutOptions options) {
		return record.live()
			.stream()
			.filter((name) -> names.contains(name) || options.lost().contains(record.token(name)))
			.map(record::token)
			.collect(Collectors.joining(",", "sharded.redis.lost=", ""));
	}

	static LayoutException otherPrefix(ShardClient client, byte[] key) {
		return new LayoutException(
				"The server of node " + client.node() + " holds a layout record under another key prefix, as "
						+ Replies.printable(key) + ".",
				"Give every application on these servers the same sharded.redis.key-prefix. "
						+ "If none uses that record any more, delete the key on every server.");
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
