package io.github.shardedredis.reshard;

import java.util.List;
import java.util.concurrent.TimeUnit;

import redis.clients.jedis.Protocol;

import io.github.shardedredis.shard.internal.Commands;
import io.github.shardedredis.shard.internal.ShardClient;
import io.github.shardedredis.shard.internal.Wire;
import io.github.shardedredis.topology.internal.LayoutRecord;
import io.github.shardedredis.topology.internal.Topology;
import io.github.shardedredis.topology.internal.Workers;

/**
 * Makes sure that no connection from before a reshard can reach a shard again.
 */
final class Fence {

	/** Instances notice a new epoch within a tenth of this, unless they stand still. */
	private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(1);

	private static final long POLL_MILLIS = 10;

	private Fence() {
	}

	/**
	 * Goes round twice: an instance that has stood still can have restored an evicted
	 * record from a shard that the first round had not reached.
	 */
	static void raise(Topology topology, LayoutRecord record) {
		List<ShardClient> shards = record.live().stream().map(topology.fleet()::client).toList();
		Workers workers = topology.fleet().workers();
		for (long grace : new long[] { GRACE_NANOS, 0 }) {
			// The handshake writes the record.
			workers.forEach(shards, (client) -> Errands.run(topology, record, client, Wire::remote));
			long deadline = System.nanoTime() + grace;
			workers.forEach(shards,
					(client) -> Errands.run(topology, record, client, (wire) -> shutOut(wire, record, deadline)));
		}
	}

	private static List<Peer> shutOut(Wire wire, LayoutRecord record, long deadline) {
		List<Peer> stale = stale(wire, record);
		while (!stale.isEmpty() && System.nanoTime() - deadline < 0 && Workers.pause(POLL_MILLIS)) {
			stale = stale(wire, record);
		}
		stale.forEach((peer) -> wire.call(Commands.of(Protocol.Command.CLIENT, "KILL", "ID", peer.id())));
		return stale;
	}

	private static List<Peer> stale(Wire wire, LayoutRecord record) {
		return Peer.listedBy(wire)
			.stream()
			.filter((peer) -> peer.serving(record).filter((name) -> name.epoch() < record.epoch()).isPresent())
			.toList();
	}

}
