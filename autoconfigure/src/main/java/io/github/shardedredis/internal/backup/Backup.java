package io.github.shardedredis.internal.backup;

import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.stream.Stream;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.Announcement;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.ledger.Entry;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.topology.LayoutException;

/**
 * Has every shard save. The snapshots make a whole set if each server holds the same
 * stable record before and after: epochs only rise, so no reshard has moved a key between
 * them. Each snapshot has an {@link Announcement}, so that it is not trusted alone when
 * it is restored.
 */
public final class Backup {

	private static final Log logger = LogFactory.getLog(Backup.class);

	private static final long POLL_MILLIS = 20;

	private final LayoutTracker tracker;

	private final RecordStore store;

	private final Workers workers;

	public Backup(LayoutTracker tracker, ReservedKeys keys, Workers workers) {
		this.tracker = tracker;
		this.store = new RecordStore(keys);
		this.workers = workers;
	}

	public SnapshotSet take(Duration limit) {
		ActiveLayout active = this.tracker.serving();
		LayoutRecord record = active.layout().record();
		if (record == null) {
			throw new LayoutException("Without the layout record, nothing shows that snapshots belong together.",
					"Set sharded.redis.layout-record to true, or just run BGSAVE.");
		}
		if (active.layout().isResharding()) {
			throw new LayoutException("A reshard is running, so a key on the move could be in no snapshot.",
					"Take the backup once it has ended.");
		}
		record.members().keySet().forEach(active.layout()::requireNotLost);
		try {
			return new SnapshotSet(record.ringId(), record.epoch(), save(active, System.nanoTime() + limit.toNanos()));
		}
		catch (StaleRouteException ex) {
			throw new LayoutException(
					"The layout changed, or a shard reconnected, while the servers saved. The snapshots may be no whole set.",
					"Take the backup again, once any reshard has ended.");
		}
	}

	private List<SnapshotSet.Snapshot> save(ActiveLayout active, long deadline) {
		List<Server> shards = active.members().stream().map((shard) -> new Server(shard, deadline)).toList();
		// Shards on one server share its snapshot.
		Map<String, Server> servers = new HashMap<>();
		shards.forEach((shard) -> servers.putIfAbsent(shard.runId, shard));
		// All are idle before any begins, so that they begin at nearly one moment.
		servers.values().forEach(Server::awaitIdle);
		shards.forEach((shard) -> requireRecord(active, shard.session));
		Map<ShardSession, Announcement> notes = new HashMap<>();
		try {
			shards.forEach((shard) -> announce(active, shard.session, notes));
			this.workers.forEach(servers.values(), Server::begin);
		}
		finally {
			// A snapshot holds the data as it was when it began.
			notes.forEach((shard, note) -> Failures.tryTo("withdraw the announcement on shard '" + shard.name() + "'",
					() -> note.withdraw(shard, this.store.keys())));
		}
		List<SnapshotSet.Snapshot> snapshots = shards.stream().map(Server::awaitSnapshot).toList();
		shards.forEach((shard) -> requireRecord(active, shard.session));
		return snapshots;
	}

	private void announce(ActiveLayout active, ShardSession shard, Map<ShardSession, Announcement> notes) {
		Announcement note = new Announcement(Incarnation.of(shard).id(), Entry.newId(), active.layout().live());
		notes.put(shard, note);
		try {
			note.write(shard, this.store.keys(), active.layout().requiredRecord());
		}
		catch (JedisDataException ex) {
			logger.warn("Shard '" + shard.name()
					+ "' takes no write, so restore its snapshot only while the others are up: "
					+ Failures.describe(ex));
		}
	}

	private void requireRecord(ActiveLayout active, ShardSession shard) {
		if (!RecordStore.texts(shard.call(this.store.poll()))
			.equals(RecordStore.replyToPoll(active.layout().requiredRecord(), shard.name()))) {
			throw new StaleRouteException();
		}
	}

	private static final class Server {

		private final ShardSession session;

		private final long deadline;

		private final String runId;

		private long askedAt;

		Server(ShardSession session, long deadline) {
			this.session = session;
			this.deadline = deadline;
			this.runId = info().getOrDefault("run_id", session.name());
		}

		private Map<String, String> info() {
			return Replies.info(this.session.call(Protocol.Command.INFO));
		}

		void awaitIdle() {
			// After a failed save, a server takes no write, and so no announcement.
			if ("err".equals(
					awaitEndOf("rdb_bgsave_in_progress", "aof_rewrite_in_progress").get("rdb_last_bgsave_status"))) {
				begin();
				awaitSnapshot();
			}
		}

		private Map<String, String> awaitEndOf(String... jobs) {
			while (true) {
				Map<String, String> info = info();
				if (!this.runId.equals(info.getOrDefault("run_id", this.runId))) {
					throw failure("has restarted or failed over", "Check its data, and take the backup again.");
				}
				if (Stream.of(jobs).noneMatch((job) -> "1".equals(info.get(job)))) {
					return info;
				}
				if (System.nanoTime() - this.deadline > 0) {
					throw failure("is still saving", "See its log, or wait longer.");
				}
				if (!Waits.pause(POLL_MILLIS)) {
					throw new CancellationException("Interrupted. The snapshots have not been checked.");
				}
			}
		}

		void begin() {
			this.askedAt = Replies.number(Replies.list(this.session.call(Protocol.Command.TIME)).get(0));
			if (this.session.ask(Commands.of(Protocol.Command.BGSAVE)) instanceof JedisDataException refusal) {
				throw failure("does not start to save: " + Failures.describe(refusal),
						"Grant +bgsave if that is denied, and take the backup again.");
			}
		}

		SnapshotSet.Snapshot awaitSnapshot() {
			Map<String, String> info = awaitEndOf("rdb_bgsave_in_progress");
			long saved = Long.parseLong(info.getOrDefault("rdb_last_save_time", "0"));
			if (!"ok".equals(info.get("rdb_last_bgsave_status")) || saved < this.askedAt) {
				throw failure("has failed to save", "See its log, and check its disk and its free memory.");
			}
			String directory = this.session.setting("dir");
			return new SnapshotSet.Snapshot(this.session.name(), this.session.client().node().location(),
					Instant.ofEpochSecond(saved),
					(directory != null) ? directory + "/" + this.session.setting("dbfilename") : null);
		}

		private LayoutException failure(String what, String cure) {
			return new LayoutException(
					"There is no whole set: shard " + this.session.client().node() + " " + what + ".", cure);
		}

	}

}
