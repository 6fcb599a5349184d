package io.github.shardedredis.internal.cache;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisConnectionException;

import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.BackgroundTask;
import io.github.shardedredis.internal.threads.Demand;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.internal.transport.ServerConnection;

/**
 * Keeps a connection on which one shard reports changed keys, and proves with heartbeats
 * that no report is overdue. It rests, with no connection, while the cache holds nothing
 * of the shard and nobody asks for anything.
 */
final class TrackingLink {

	private static final Log logger = LogFactory.getLog(TrackingLink.class);

	private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

	/** Waking for each invalidation of a busy server would cost as much as the writes. */
	private static final long GATHER_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

	/** A new link runs for so long unasked, which also finds a server that refuses it. */
	private static final Duration TRIAL = Duration.ofSeconds(10);

	private static final long RETRY_MILLIS = 100;

	private static final long RETRY_DENIED_MILLIS = 2000;

	private static final int HEARTBEATS_PER_STALENESS = 4;

	/** A server that cannot save refuses a real {@code PING}. */
	private static final CommandArguments HEARTBEAT = Commands.of(Protocol.Command.UNSUBSCRIBE, "heartbeat");

	private final ShardSession session;

	private final Handshake handshake;

	private final Context context;

	private final Demand trial = new Demand(TRIAL);

	private final Demand fills;

	private final BackgroundTask listening;

	private volatile Tracking tracking;

	private volatile boolean retired;

	private volatile boolean hurried;

	private volatile @Nullable String problem;

	TrackingLink(ShardSession session, Handshake handshake, Demand fills, Context context) {
		this.session = session;
		this.handshake = handshake;
		this.context = context;
		this.tracking = new Tracking(session);
		this.fills = fills;
		this.listening = new BackgroundTask(context.workers(), this::keepTracking);
	}

	void start() {
		this.trial.note();
		this.listening.start();
	}

	/** Keeps the link up for as long as a reply that is read now can last. */
	void noteFill() {
		this.fills.note();
		if (!this.listening.isRunning()) {
			this.listening.start();
		}
	}

	Tracking tracking() {
		return this.tracking;
	}

	@Nullable String problem() {
		return this.problem;
	}

	/** Asks for the next heartbeat ahead of its time. */
	void hurry() {
		this.hurried = true;
	}

	void retire() {
		this.retired = true;
		this.tracking.end();
	}

	/** Returns when the link rests or is retired, or the factory stops. */
	private void keepTracking() {
		while (isWanted()) {
			long pause = RETRY_MILLIS;
			Tracking current = this.tracking;
			try {
				this.session.client().requireAvailable();
				try (ServerConnection connection = this.session.client().connect(this.handshake)) {
					track(connection, current);
				}
			}
			catch (StaleRouteException ex) {
				logger.trace("The layout has changed, and the next one has links of its own", ex);
			}
			catch (RuntimeException | OutOfMemoryError ex) {
				// Not BUSY or LOADING, which pass, and which no grant cures.
				if (Replies.isError(ex, "NOPERM") || Replies.isError(ex, "ERR")) {
					pause = RETRY_DENIED_MILLIS;
					report("The server refuses to report changes: " + Failures.describe(ex)
							+ ". Allow INFO, CLIENT ID, CLIENT TRACKING, UNSUBSCRIBE, and SUBSCRIBE to __redis__:invalidate");
				}
				else {
					report("The connection that reports changes is lost: " + Failures.describe(ex));
				}
			}
			finally {
				current.end();
			}
			if (current.wasConfirmed()) {
				this.context.keys().dropAll(current);
			}
			this.tracking = new Tracking(this.session);
			Waits.pause(pause);
		}
	}

	private boolean isWanted() {
		return !this.retired && !Thread.currentThread().isInterrupted()
				&& (this.fills.isRecent() || this.trial.isRecent() || this.problem != null);
	}

	private void report(String cause) {
		if (isWanted() && this.problem == null) {
			logger.warn("Reading shard " + this.session.client().node() + " without the near cache. " + cause);
		}
		this.problem = cause;
	}

	private void track(ServerConnection connection, Tracking current) {
		ServerIdentity tracked = ServerIdentity.of(connection::call);
		if (!isRead(tracked, current)) {
			throw new JedisConnectionException("it leads to another server than the one that is read");
		}
		current.setExpiresFields(TimeToLive.expiresFields(connection));
		connection.call(this.context.prefixes().track(Replies.number(connection.call(Protocol.Command.CLIENT, "ID"))));
		connection.call(Protocol.Command.SUBSCRIBE, "__redis__:invalidate");
		// It asks on another thread, so that no invalidation waits for the answer.
		BackgroundTask comparison = new BackgroundTask(this.context.workers(), () -> compareServers(tracked, current));
		while (isWanted(connection, current)) {
			this.hurried = false;
			long sentAt = System.nanoTime();
			connection.send(List.of(HEARTBEAT));
			comparison.startIfDue(Duration.ofNanos(this.context.maxStalenessNanos() / (HEARTBEATS_PER_STALENESS + 1)));
			listen(connection, current, sentAt);
		}
	}

	private boolean isWanted(ServerConnection connection, Tracking current) {
		return isWanted() && !current.hasEnded() && this.session.client().isAt(connection);
	}

	/** Returns when the heartbeat has been answered, and the next one is due. */
	private void listen(ServerConnection connection, Tracking current, long sentAt) {
		long maxStaleness = this.context.maxStalenessNanos();
		boolean answered = false;
		while (isWanted(connection, current)) {
			// Judged before the wait, in which a JVM that has stood still can catch up.
			long age = System.nanoTime() - sentAt;
			if (answered && age >= (this.hurried ? TICK_NANOS : maxStaleness / HEARTBEATS_PER_STALENESS)) {
				return;
			}
			if (connection.awaitReply(TICK_NANOS)) {
				List<@Nullable Object> parts = Replies.list(connection.read(1)[0]);
				if ("message".equals(Replies.text(parts.get(0)))) {
					invalidate(parts.get(2), current);
					if (!connection.hasReply()) {
						LockSupport.parkNanos(GATHER_NANOS);
					}
				}
				else {
					answered = true;
					confirm(current, sentAt);
				}
			}
			else if (!answered && age > 2 * maxStaleness) {
				throw new JedisConnectionException("it is silent");
			}
		}
	}

	private void invalidate(@Nullable Object keys, Tracking current) {
		// A flush names no keys.
		if (keys == null) {
			this.context.keys().dropAll(current);
		}
		Replies.byteList(keys).forEach((key) -> this.context.keys().invalidate(new Bytes(key)));
	}

	private void confirm(Tracking current, long sentAt) {
		current.confirm(sentAt);
		if (this.problem != null) {
			this.problem = null;
			logger.info("Reading shard " + this.session.client().node() + " through the near cache");
		}
	}

	private void compareServers(ServerIdentity tracked, Tracking current) {
		try {
			if (!isRead(tracked, current)) {
				current.end();
			}
		}
		catch (RuntimeException ex) {
			logger.trace("The next connection reports this, if it lasts", ex);
			current.end();
		}
	}

	/** Asks the session whether it reads what is tracked, and notes it if so. */
	private boolean isRead(ServerIdentity tracked, Tracking current) {
		long now = System.nanoTime();
		boolean same = tracked.equals(ServerIdentity.of(this.session::probe));
		if (same) {
			current.setComparedAt(now);
		}
		return same;
	}

	/** What all links of one cache share. */
	record Context(Prefixes prefixes, CachedKeys keys, long maxStalenessNanos, Workers workers) {
	}

}
