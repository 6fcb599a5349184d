package io.github.shardedredis.internal.shard;

import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.RedisSystemException;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardStatus;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * What lasts of one shard while layouts come and go: it judges from each failure what
 * state the shard is in. Commands go through a {@code ShardSession}.
 */
public final class ShardClient implements AutoCloseable {

	private static final int TIMEOUTS_PER_STALL = 30;

	private static final long MIN_STALL_NANOS = TimeUnit.SECONDS.toNanos(10);

	private final ShardNode node;

	private final Dialer dialer;

	private final Breaker breaker;

	private final Meters meters;

	private final Set<Session> sessions = ConcurrentHashMap.newKeySet();

	private volatile long lastUp = System.nanoTime();

	/** When the last try at a new connection succeeded, unless it failed. */
	private volatile @Nullable Long connectedAt;

	private volatile boolean metReplica;

	private volatile JedisClientConfig latestConfig;

	public ShardClient(ShardNode node, Workers workers) {
		this.node = node;
		this.latestConfig = node.clientConfig();
		this.dialer = new Dialer(node, workers);
		this.breaker = new Breaker(node);
		this.meters = new Meters(node.name());
	}

	public ShardNode node() {
		return this.node;
	}

	/** Once an edit has replaced this client, its own password may no longer work. */
	public JedisClientConfig latestConfig() {
		return this.latestConfig;
	}

	public void setLatestConfig(JedisClientConfig config) {
		this.latestConfig = config;
	}

	public String name() {
		return this.node.name();
	}

	public long timeoutNanos() {
		return TimeUnit.MILLISECONDS.toNanos(this.node.clientConfig().getSocketTimeoutMillis());
	}

	/** Returns how long blocking commands and subscriptions wait for a silent server. */
	public long maxStallNanos() {
		return Math.max(MIN_STALL_NANOS, TIMEOUTS_PER_STALL * timeoutNanos());
	}

	public Set<Session> sessions() {
		return this.sessions;
	}

	/** Opens a connection whatever the breaker says. The caller closes it. */
	public ServerConnection connect(Handshake handshake) {
		return connect(() -> this.dialer.dial(handshake));
	}

	/** Does work on a connection of its own, and explains a failure. */
	public <T> T callOnce(Handshake handshake, Function<ServerConnection, T> work) {
		try (ServerConnection connection = connect(handshake)) {
			return work.apply(connection);
		}
		catch (JedisConnectionException ex) {
			throw new ShardUnavailableException(
					"Shard " + this.node + " did not answer: " + Failures.describe(ex) + ".", name(), true, ex);
		}
		catch (JedisDataException ex) {
			throw explain(ex);
		}
	}

	/**
	 * Opens a connection that a server accepts even while it runs a script, for
	 * {@code SCRIPT KILL}. It is on database 0 and must carry no command on a key.
	 */
	public ServerConnection connectToBusyServer() {
		return connect(this.dialer::dialAndOnlyLogIn);
	}

	private ServerConnection connect(Supplier<ServerConnection> dial) {
		for (int attempt = 1;; attempt++) {
			try {
				ServerConnection connection = dial.get();
				this.connectedAt = System.nanoTime();
				return connection;
			}
			catch (JedisConnectionException ex) {
				this.connectedAt = null;
				// One connection cut short says little about the server.
				if (attempt > 1 || isTimeout(ex)) {
					throw unreachable(ex);
				}
				if (this.dialer.isLocated()) {
					relocate();
				}
			}
			catch (JedisDataException ex) {
				this.connectedAt = null;
				JedisDataException explained = explain(ex);
				if (!isConnected()) {
					faulty(Failures.describe(explained));
				}
				throw notSent(explained);
			}
		}
	}

	/** Whether the last try at a new connection has succeeded, and so recently. */
	public boolean hasConnectedWithin(Duration time) {
		Long at = this.connectedAt;
		return at != null && System.nanoTime() - at < time.toNanos();
	}

	private ShardUnavailableException unreachable(JedisConnectionException failure) {
		if (isConnected() && !(NestedExceptionUtils.getMostSpecificCause(failure) instanceof ConnectException)) {
			connectionFailed(failure);
		}
		else {
			down(failure);
		}
		return (state() == ShardState.DOWN) ? this.breaker.refusal() : notSent(failure);
	}

	/** A server may turn new connections away while it serves the old ones. */
	private boolean isConnected() {
		return this.sessions.stream().anyMatch(Session::isConnected);
	}

	/**
	 * Looks the address up again, for {@link #isAt}, and offers the open connections any
	 * new credentials.
	 */
	public void relocate() {
		this.dialer.relocate();
	}

	/**
	 * After a write was refused by a replica, finds out whether the address leads to a
	 * primary now. If so, no open connection {@linkplain #isAt is at the shard} any more.
	 * While it leads to a replica, nothing would be gained by dropping them.
	 */
	public void followPrimary(Handshake handshake) {
		if (!this.metReplica) {
			return;
		}
		try (ServerConnection connection = connect(handshake)) {
			if (!isReplica(connection)) {
				this.dialer.outdateAll();
			}
		}
		finally {
			this.metReplica = false;
		}
	}

	/** Unlike {@code ROLE}, {@code HELLO} needs no permission. */
	public static boolean isReplica(ServerConnection connection) {
		return connection.ask(Commands.of(Protocol.Command.HELLO, 2)) instanceof List<?> fields && fields.stream()
			.anyMatch((field) -> field instanceof byte[] && Replies.text(field).equals("replica"));
	}

	/** Offers this client's credentials to a connection that another client opened. */
	public void keepLoggedIn(ServerConnection connection) {
		this.dialer.keepLoggedIn(connection);
	}

	/** Whether a connection still leads to where the shard was last found. */
	public boolean isAt(ServerConnection connection) {
		return this.dialer.isAt(connection);
	}

	/** Throws while the breaker is open. */
	public void requireAvailable() {
		if (this.breaker.isOpen()) {
			throw this.breaker.refusal();
		}
	}

	public ShardState state() {
		return this.breaker.reading().state();
	}

	public void up() {
		this.breaker.set(ShardState.UP, false, null);
		this.lastUp = System.nanoTime();
	}

	/**
	 * Whether probes have found the shard up for a whole timeout since then. A connection
	 * that has had no reply meanwhile is broken, and is not waiting out a stall.
	 */
	public boolean hasServedSince(long nanoTime) {
		Breaker.Reading reading = this.breaker.reading();
		return reading.state() == ShardState.UP
				&& Math.min(this.lastUp - nanoTime, this.lastUp - reading.sinceNanos()) > timeoutNanos();
	}

	/** Whether a failure comes of a silence that is still worth waiting out. */
	public boolean isStall(ShardUnavailableException failure) {
		Breaker.Reading reading = this.breaker.reading();
		if (reading.state() == ShardState.DOWN) {
			return reading.silent() && System.nanoTime() - reading.sinceNanos() < maxStallNanos();
		}
		// A refusal is from just before the shard came back.
		return isTimeout(failure) || failure instanceof Breaker.ShardDownException;
	}

	public void faulty(String problem) {
		this.breaker.set(ShardState.FAULTY, false, problem);
	}

	public void down(Throwable cause) {
		if (this.breaker.set(ShardState.DOWN, isTimeout(cause), Failures.describe(cause)) && this.breaker.isOpen()) {
			this.dialer.closeImpatient();
			this.sessions.forEach(Session::closeShared);
		}
	}

	/** Sends on a connection that the caller has to itself. Any failure closes it. */
	public PendingReplies sendOn(ServerConnection connection, List<CommandArguments> commands) {
		try {
			connection.send(commands);
		}
		catch (Throwable ex) {
			throw broken(connection, ex);
		}
		return () -> {
			try {
				return connection.read(commands.size());
			}
			catch (Throwable ex) {
				throw broken(connection, ex);
			}
		};
	}

	private DataAccessException broken(ServerConnection connection, Throwable cause) {
		connection.close();
		connectionFailed(cause);
		return outcomeUnknown(cause);
	}

	/**
	 * Opens the breaker if this was a timeout, and no other connection has heard from the
	 * server meanwhile.
	 */
	public void connectionFailed(Throwable cause) {
		if (isTimeout(cause) && this.dialer.isSilentFor(timeoutNanos())) {
			down(cause);
		}
	}

	public ShardUnavailableException notSent(Throwable cause) {
		return new ShardUnavailableException("Shard " + this.node + " did not take the command: "
				+ Failures.describe(cause) + ". The command was not sent.", name(), false, cause);
	}

	public DataAccessException outcomeUnknown(Throwable cause) {
		if (cause instanceof OutOfMemoryError) {
			return new RedisSystemException("This application ran out of memory during a call to shard " + this.node
					+ ", which is not at fault: " + cause + ". The command may have run. "
					+ "Raise the JVM's limit, or read large values in parts.", cause);
		}
		String what = (state() == ShardState.DOWN) ? this.breaker.reading().summary()
				: "Shard " + this.node + " did not answer: " + Failures.describe(cause) + ".";
		return new ShardUnavailableException(
				what + " The outcome is unknown: the command may have run, and is not sent again.", name(), true,
				cause);
	}

	public JedisDataException explain(JedisDataException error) {
		if (ErrorHints.words(error).startsWith("READONLY ")) {
			this.metReplica = true;
		}
		return ErrorHints.explain(error, this.node);
	}

	private static boolean isTimeout(Throwable failure) {
		return NestedExceptionUtils.getMostSpecificCause(failure) instanceof SocketTimeoutException;
	}

	public Meters meters() {
		return this.meters;
	}

	/**
	 * Ends the waits behind other callers that have lasted too long. Call it a few times
	 * a second.
	 */
	public void wakeOverdue() {
		this.sessions.forEach(Session::wakeOverdue);
	}

	public ShardStatus status() {
		Breaker.Reading reading = this.breaker.reading();
		Load load = this.sessions.stream().map(Session::load).reduce(new Load(0, 0, 0, 0), Load::plus);
		return new ShardStatus(name(), this.node.location(), reading.state(), reading.since(), reading.problem(),
				load.queued(), load.active(), load.idle(), load.blocked());
	}

	/** Whether every session has been retired and has seen its last caller out. */
	public boolean isDrained() {
		return this.sessions.isEmpty();
	}

	/** Closes every connection. The client can be used again afterwards. */
	@Override
	public void close() {
		this.dialer.close();
		this.sessions.forEach(Session::closeShared);
	}

	/** The connections that one layout keeps to this shard. */
	public interface Session {

		/** Whether the shared connection, which probes keep watch over, is open. */
		boolean isConnected();

		void wakeOverdue();

		void closeShared();

		Load load();

	}

	/** How many callers and connections a session has. */
	public record Load(int queued, int active, int idle, int blocked) {

		Load plus(Load other) {
			return new Load(this.queued + other.queued, this.active + other.active, this.idle + other.idle,
					this.blocked + other.blocked);
		}

	}

}
