package io.github.shardedredis.internal.reshard;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

import org.springframework.dao.InvalidDataAccessResourceUsageException;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.discovery.RecordGuard;
import io.github.shardedredis.internal.layout.Announcement;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.layout.ListedClient;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RecordFormat;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.topology.LayoutException;

/**
 * Does a reshard's work on the shards, on connections that have passed the handshake.
 */
public final class ShardTasks {

	private static final int TRIES = 3;

	private final NodeList nodes;

	private final LayoutTracker tracker;

	private final RecordGuard guard;

	private final Workers workers;

	private final ReservedKeys reserved;

	public ShardTasks(NodeList nodes, LayoutTracker tracker, RecordGuard guard, Workers workers) {
		this.nodes = nodes;
		this.tracker = tracker;
		this.guard = guard;
		this.workers = workers;
		this.reserved = new ReservedKeys(nodes.options().keyPrefix());
	}

	public ReservedKeys reserved() {
		return this.reserved;
	}

	/** Any failure names the shard. */
	public <T> T call(LayoutRecord record, String shard, Function<ServerConnection, T> task) {
		ShardClient client = this.nodes.client(shard);
		try {
			return client.callOnce(this.guard.handshake(client, record), task);
		}
		catch (ShardUnavailableException ex) {
			// A fence may have cut the connection.
			requireCurrent(record);
			throw ex;
		}
		catch (JedisDataException ex) {
			String message = String.valueOf(ex.getMessage());
			throw new InvalidDataAccessResourceUsageException(
					message.contains("[Shard ") ? message : message + " [Shard " + client.node() + "]", ex);
		}
	}

	public void run(LayoutRecord record, String shard, Consumer<ServerConnection> task) {
		call(record, shard, (connection) -> {
			task.accept(connection);
			return shard;
		});
	}

	/** Asks all shards at once, each on a new connection. */
	<T> Map<String, T> ask(LayoutRecord record, Collection<String> shards,
			Function<? super ServerConnection, T> question) {
		Map<String, T> answers = new ConcurrentSkipListMap<>();
		forEach(shards, (shard) -> answers.put(shard, call(record, shard, question::apply)));
		return answers;
	}

	/**
	 * Returns the first fence of a reshard, which pins the servers that are there now.
	 */
	public LayoutRecord fencing(LayoutRecord stable, HashRing target) {
		return stable.fencing(target, this.nodes::address,
				ask(stable, stable.shardsOnTheWayTo(target), Incarnation::of));
	}

	List<Announcement> announcements(LayoutRecord record, String shard) {
		return call(record, shard,
				(connection) -> new RecordStore(this.reserved).readAnnounced(this.nodes.client(shard), connection)
					.notes());
	}

	/** Whether an instance is connected that cannot read the record of a reshard. */
	public static boolean hasOlderInstance(List<ListedClient> peers, LayoutRecord record) {
		return peers.stream()
			.flatMap((peer) -> peer.serving(record).stream())
			.anyMatch((name) -> name.format() < RecordFormat.NEWEST);
	}

	/**
	 * Repeats a step that may run twice, so that one cut connection costs only that step.
	 */
	static <T> T despiteCuts(Supplier<T> step) {
		for (int attempt = 1;; attempt++) {
			try {
				return step.get();
			}
			catch (ShardUnavailableException ex) {
				if (attempt == TRIES) {
					throw ex;
				}
			}
		}
	}

	/** Runs a task for all shards at once, and waits for all. */
	public void forEach(Collection<String> shards, Consumer<String> task) {
		this.workers.forEach(shards, task);
	}

	/** Throws {@link StaleRouteException} once the record has been superseded. */
	void requireCurrent(LayoutRecord record) {
		if (this.tracker.layout().epoch() > record.epoch()) {
			throw new StaleRouteException();
		}
	}

	/** See {@link RecordGuard#advance}. */
	public void advance(LayoutRecord current, LayoutRecord next) {
		this.guard.advance(current, next);
	}

	/** As {@link #advance}, for a step that no driver would repeat. */
	public void advanceSurely(LayoutRecord current, LayoutRecord next) {
		try {
			advance(current, next);
		}
		catch (JedisConnectionException ex) {
			// The record may have been written. A second try finds it, or writes it.
			advance(current, next);
		}
	}

	boolean answers(LayoutRecord record, String shard) {
		try {
			run(record, shard, ServerConnection::runId);
			return true;
		}
		catch (ShardUnavailableException | LayoutException | InvalidDataAccessResourceUsageException ex) {
			return false;
		}
	}

}
