package io.github.shardedredis.internal.ledger;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Finds out when all that a server held at the first look is safe, in each way in which
 * it keeps data. It goes by {@code INFO}, so it holds up no connection. For one thread.
 */
public final class Confirmation {

	/** Within this, a server that syncs every second has begun another sync. */
	private static final Duration SYNC_TIME = Duration.ofSeconds(2);

	/**
	 * By when Linux writes out its buffers. Also the wait for a server that says nothing.
	 */
	private static final Duration FLUSH_TIME = Duration.ofSeconds(35);

	private static final Duration RETRY_TIME = Duration.ofSeconds(5);

	private static final long POLL_MILLIS = 20;

	private static final Pattern REPLICA = Pattern.compile("state=online,offset=(\\d+)");

	private final Incarnation expected;

	private final Persistence persistence;

	private final long offset;

	private final int replicas;

	private final long beganAt = System.nanoTime();

	private boolean forcing;

	private long forceAt = this.beganAt;

	private boolean forced;

	private boolean hurried;

	/** When the disk was first seen idle, and the time of the last snapshot then. */
	private @Nullable Idle idle;

	private boolean onDisk;

	private boolean diskIsStuck;

	private boolean lacksReplica;

	private @Nullable String obstacle;

	/**
	 * Takes the first look.
	 * @param expected the server, with the replicas that count even if they are gone
	 * @param forcing whether to ask for a snapshot, rather than wait for the next
	 */
	public Confirmation(Link server, Incarnation expected, boolean forcing) {
		Map<String, String> info = server.info();
		this.expected = expected;
		Persistence found = Persistence.of(server, info);
		this.persistence = (found == Persistence.UNKNOWN && hasSnapshot(info) && !forcing) ? Persistence.SNAPSHOTS
				: found;
		this.offset = Long.parseLong(info.getOrDefault("master_repl_offset", "0"));
		this.replicas = IntStream
			.of(expected.replicas(), Incarnation.of(server, info).replicas(),
					(!forcing && awaitsReplica(server, info)) ? 1 : 0)
			.max()
			.orElseThrow();
		this.forcing = forcing;
	}

	/** Whether the server has taken a snapshot, or has started from one. */
	public static boolean hasSnapshot(Map<String, String> info) {
		return !"-1".equals(info.getOrDefault("rdb_last_bgsave_time_sec", "-1"))
				|| Stream.of("rdb_saves", "rdb_last_load_keys_loaded")
					.anyMatch((count) -> !"0".equals(info.getOrDefault(count, "0")));
	}

	/**
	 * Whether the server keeps a backlog for a replica that it has had. Unlike a replica,
	 * {@code redis-cli --rdb} sends no {@code PSYNC}. Other tools do, so this is no
	 * reason to hold up a reshard.
	 */
	private static boolean awaitsReplica(Link server, Map<String, String> info) {
		return "1".equals(info.get("repl_backlog_active")) && "0".equals(info.get("connected_slaves"))
				&& server.ask(Commands.of(Protocol.Command.INFO, "commandstats")) instanceof byte[] statistics
				&& Replies.info(statistics).containsKey("cmdstat_psync");
	}

	/** Whether it has asked the server to write all its data. */
	public boolean hasForced() {
		return this.forced;
	}

	/**
	 * Stops waiting for the disk, and asks for a write. Returns whether that may yet
	 * work.
	 */
	public boolean hurry() {
		if ((this.persistence != Persistence.SNAPSHOTS && this.persistence != Persistence.UNSYNCED_LOG)
				|| this.onDisk) {
			return false;
		}
		if (!this.hurried) {
			this.hurried = true;
			this.forcing = true;
			this.diskIsStuck = false;
		}
		return this.forcing && !this.diskIsStuck;
	}

	/** Returns what the last look has waited for, unless that ends by itself. */
	public @Nullable String obstacle() {
		return this.obstacle;
	}

	/** Whether the last look has found a replica gone or behind. */
	public boolean lacksReplica() {
		return this.lacksReplica;
	}

	/** Looks again and again, for at most so long. */
	public boolean await(Link server, long nanos) {
		return Waits.until(() -> isDone(server), nanos, POLL_MILLIS);
	}

	/** Looks again. Throws {@link StaleRouteException} if it finds another server. */
	public boolean isDone(Link server) {
		Map<String, String> info = server.info();
		if (!Incarnation.of(server, info).isSameAs(this.expected)) {
			throw new StaleRouteException();
		}
		this.obstacle = null;
		this.onDisk = this.onDisk || isOnDisk(server, info);
		this.diskIsStuck = this.obstacle != null;
		this.lacksReplica = false;
		return isOnReplicas(info) && this.onDisk;
	}

	private boolean isOnReplicas(Map<String, String> info) {
		if (info.isEmpty() || (this.replicas > 0 && this.offset == 0)) {
			return hasPassed(this.beganAt, FLUSH_TIME);
		}
		long current = info.values()
			.stream()
			.map(REPLICA::matcher)
			.filter((replica) -> replica.find() && Long.parseLong(replica.group(1)) >= this.offset)
			.count();
		if (current < this.replicas) {
			this.lacksReplica = true;
			this.obstacle = "only " + current + " of its " + this.replicas
					+ " replicas have its latest writes. Bring the others back";
		}
		return current >= this.replicas;
	}

	private boolean isOnDisk(Link server, Map<String, String> info) {
		return switch (this.persistence) {
			case NOTHING_TO_WAIT_FOR -> true;
			case SYNCED_LOG -> isSynced(info);
			case UNSYNCED_LOG -> isWritten(server, info, Protocol.Command.BGREWRITEAOF, "aof_last_bgrewrite_status")
					|| (!this.forcing && hasPassed(this.beganAt, FLUSH_TIME));
			case SNAPSHOTS ->
				isWritten(server, info, Protocol.Command.BGSAVE, "rdb_last_bgsave_status") || hasSavedByItself(info);
			// It may never take a snapshot by itself.
			case UNKNOWN -> isWritten(server, info, Protocol.Command.BGSAVE, "rdb_last_bgsave_status") || !this.forcing;
		};
	}

	private boolean isSynced(Map<String, String> info) {
		if (!"ok".equals(info.getOrDefault("aof_last_write_status", "ok"))) {
			this.obstacle = "it cannot write its append-only file. See its log";
			return false;
		}
		return isIdle(info) && hasPassed(Objects.requireNonNull(this.idle).since(), SYNC_TIME);
	}

	/** Has the server write all its data anew, if that is allowed. */
	private boolean isWritten(Link server, Map<String, String> info, Protocol.Command command, String status) {
		if (!this.forcing || !isIdle(info)) {
			return false;
		}
		if (this.forced && "ok".equals(info.get(status))) {
			return true;
		}
		if (this.forced) {
			this.obstacle = "it fails to " + command + ". See its log";
		}
		if (System.nanoTime() - this.forceAt >= 0) {
			Object reply = server.ask(Commands.of(command));
			this.forcing = !Replies.isRefusal(reply);
			this.forced = !(reply instanceof JedisDataException);
			this.forceAt = System.nanoTime() + RETRY_TIME.toNanos();
		}
		if (!this.forced && this.forcing) {
			this.obstacle = "it does not start to " + command + ". See its log";
		}
		return false;
	}

	private boolean hasSavedByItself(Map<String, String> info) {
		if (this.forcing || !isIdle(info)) {
			return false;
		}
		this.obstacle = "it denies BGSAVE, and has yet to take a snapshot by itself. Grant +bgsave, or run that";
		return "0".equals(info.get("rdb_changes_since_last_save"))
				|| !Objects.requireNonNull(this.idle).lastSave().equals(info.get("rdb_last_save_time"));
	}

	/** What was under way at the first look may have begun too early. */
	private boolean isIdle(Map<String, String> info) {
		boolean quiet = Stream
			.of("rdb_bgsave_in_progress", "aof_rewrite_in_progress", "aof_rewrite_scheduled", "aof_pending_bio_fsync")
			.allMatch((field) -> "0".equals(info.getOrDefault(field, "0")));
		if (quiet && this.idle == null) {
			this.idle = new Idle(System.nanoTime(), info.getOrDefault("rdb_last_save_time", ""));
		}
		return quiet;
	}

	private static boolean hasPassed(long since, Duration time) {
		return System.nanoTime() - since >= time.toNanos();
	}

	private record Idle(long since, String lastSave) {
	}

}
