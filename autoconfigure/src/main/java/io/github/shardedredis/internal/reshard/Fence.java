package io.github.shardedredis.internal.reshard;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.layout.FenceMarker;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.ListedClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.internal.transport.ServerConnection;

/**
 * Makes sure that no connection from before a reshard can reach a shard again.
 */
public final class Fence {

	/** Instances notice a new epoch within a tenth of this, unless they stand still. */
	private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(1);

	/** Of a longer turn no more counts, since the instances may have stood still too. */
	private static final long MAX_TURN_NANOS = GRACE_NANOS / 4;

	private static final long POLL_MILLIS = 10;

	/** After so many, the driver pauses and begins again. */
	private static final int MAX_ROUNDS = 10;

	private final ShardTasks tasks;

	private final LayoutRecord record;

	public Fence(ShardTasks tasks, LayoutRecord record) {
		this.tasks = tasks;
		this.record = record;
	}

	/**
	 * Goes round until a later round finds all shards clear: an instance that has stood
	 * still can restore an evicted record for as long as it has one connection left.
	 */
	public void raise() {
		round(GRACE_NANOS);
		for (int rounds = 2; !round(0); rounds++) {
			if (rounds == MAX_ROUNDS) {
				throw new StaleRouteException();
			}
		}
		this.tasks.forEach(this.record.live(), (shard) -> this.tasks.run(this.record, shard,
				(connection) -> FenceMarker.publish(connection, this.tasks.reserved(), this.record)));
	}

	/** Returns whether every shard was clear without a kill. */
	private boolean round(long grace) {
		// The handshake writes the record.
		this.tasks.forEach(this.record.live(),
				(shard) -> this.tasks.call(this.record, shard, ServerConnection::remote));

		AtomicBoolean clear = new AtomicBoolean(true);
		this.tasks.forEach(this.record.live(), (shard) -> {
			if (!this.tasks.call(this.record, shard, (connection) -> shutOut(connection, grace))) {
				clear.set(false);
			}
		});
		return clear.get();
	}

	private boolean shutOut(ServerConnection connection, long grace) {
		byte[] recordKey = this.tasks.reserved().layout();
		long waited = 0;
		while (true) {
			long start = System.nanoTime();
			// The watch shows that the record stood at the instant of the list, or else a
			// connection could restore it, close and return. A full server runs only an
			// empty transaction.
			@Nullable Object[] seen = connection.execute(List.of(Commands.of(Protocol.Command.WATCH, recordKey),
					Commands.of(Protocol.Command.HMGET, recordKey, "epoch"),
					Commands.of(Protocol.Command.CLIENT, "LIST"), Commands.of(Protocol.Command.MULTI),
					Commands.of(Protocol.Command.EXEC)));
			List<ListedClient> stale = ListedClient.parseAll(seen[2])
				.stream()
				.filter((peer) -> peer.routingBy(this.record)
					.filter((name) -> name.epoch() < this.record.epoch())
					.isPresent())
				.toList();
			if (stale.isEmpty() || waited >= grace || !Waits.pause(POLL_MILLIS)) {
				stale.forEach((peer) -> connection.call(Commands.of(Protocol.Command.CLIENT, "KILL", "ID", peer.id())));
				Object epoch = (Replies.ofTransaction(seen) != null) ? Replies.list(seen[1]).get(0) : null;
				return stale.isEmpty() && epoch != null && Replies.number(epoch) == this.record.epoch();
			}
			waited += Math.min(System.nanoTime() - start, MAX_TURN_NANOS);
		}
	}

}
