package io.github.shardedredis.internal.discovery;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.ListedClient;
import io.github.shardedredis.internal.layout.RecordCopy;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.layout.Refusals;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.shard.ShardState;

/**
 * Decides whether this instance may put its record on a server that has none. The missing
 * one may have been newer, so that takes evidence that no reshard has passed this
 * instance by.
 */
final class MissingRecord {

	/** Every shard is probed at least once a second. */
	private static final long PROBE_NANOS = TimeUnit.MILLISECONDS.toNanos(1500);

	private static final long POLL_MILLIS = 10;

	private final RecordStore store;

	private final ServerQueries queries;

	MissingRecord(RecordStore store, ServerQueries queries) {
		this.store = store;
		this.queries = queries;
	}

	/**
	 * Throws unless there is such evidence.
	 * @param survey what the servers that answer hold, none of it newer than the record
	 * @param inTouch whether a connection that was admitted by the record still works,
	 * which a fence would have killed
	 */
	void requireEvidence(ShardClient client, ServerConnection connection, LayoutRecord record,
			Map<String, Optional<RecordCopy>> survey, BooleanSupplier inTouch) {
		// No change of epoch waits for a node without keys, so its copy says nothing.
		List<LayoutRecord> held = survey.entrySet()
			.stream()
			.filter((finding) -> record.members().containsKey(finding.getKey()))
			.flatMap((finding) -> finding.getValue().stream())
			.filter(RecordCopy::isMember)
			.map(RecordCopy::record)
			.toList();
		List<String> silent = record.live().stream().filter((name) -> !survey.containsKey(name)).toList();
		boolean formedAnew = held.stream().anyMatch((other) -> !other.ringId().equals(record.ringId()));
		if (held.contains(record) || (held.isEmpty() && silent.isEmpty() && serversFit(record, survey))
				|| (!formedAnew && !isRolledBack(client, connection, record, held) && inTouch.getAsBoolean())) {
			return;
		}
		throw Refusals.noWitness(client, silent);
	}

	/** An empty server beside backups would hide the keys that those hold for it. */
	private boolean isRolledBack(ShardClient client, ServerConnection connection, LayoutRecord record,
			List<LayoutRecord> held) {
		return held.stream().anyMatch((other) -> other.epoch() < record.epoch() - 1)
				&& this.store.sample(client, connection).isEmpty();
	}

	/**
	 * Gives another the time to write the record: a driver, or the probe of a healthy
	 * shard, which has the oldest connection.
	 */
	boolean awaitRecord(ShardClient client, ServerConnection connection, LayoutRecord record) {
		long deadline = System.nanoTime() + PROBE_NANOS;
		while (this.store.read(client, connection).filter((copy) -> copy.countsIn(record)).isEmpty()) {
			if (client.state() != ShardState.UP || System.nanoTime() - deadline > 0 || !Waits.pause(POLL_MILLIS)) {
				return false;
			}
		}
		return true;
	}

	/** Whether neither the keys nor the clients of any server tell of a later layout. */
	private boolean serversFit(LayoutRecord record, Map<String, Optional<RecordCopy>> survey) {

		Map<String, Boolean> fits = this.queries.query((client) -> survey.containsKey(client.name()),
				(client, connection) -> !hasNewerClient(connection, record)
						&& KeySample.strays(client.name(), this.store.sample(client, connection), record) == 0);
		return fits.size() == survey.size() && !fits.containsValue(false);
	}

	/** Serving needs no {@code CLIENT LIST}, so a denial is no objection. */
	private static boolean hasNewerClient(ServerConnection connection, LayoutRecord record) {
		return connection.ask(Commands.of(Protocol.Command.CLIENT, "LIST")) instanceof byte[] list
				&& ListedClient.parseAll(list)
					.stream()
					.flatMap((other) -> other.routingBy(record).stream())
					.anyMatch((name) -> name.epoch() > record.epoch());
	}

}
