package io.github.shardedredis.shard.internal;

import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.nio.channels.ClosedChannelException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.ToIntFunction;

import io.micrometer.observation.ObservationRegistry;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.util.StringUtils;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.shard.ShardListener;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardStatus;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * What lasts of one shard while layouts come and go: its address, its state and its open
 * connections. Commands go through a {@link ShardSession}.
 */
public final class ShardClient implements AutoCloseable {

	private final ShardNode node;

	private final Locator locator;

	private final Breaker breaker;

	private final Set<Wire> wires = ConcurrentHashMap.newKeySet();

	private final Set<ShardSession> sessions = ConcurrentHashMap.newKeySet();

	private final LongAdder calls = new LongAdder();

	private volatile List<InetSocketAddress> addresses = List.of();

	private volatile @Nullable ShardListener listener;

	private volatile ObservationRegistry observations = ObservationRegistry.NOOP;

	public ShardClient(ShardNode node) {
		this.node = node;
		this.locator = Locator.of(node);
		this.breaker = new Breaker(node);
	}

	public ShardNode node() {
		return this.node;
	}

	public String name() {
		return this.node.name();
	}

	public long timeoutNanos() {
		return TimeUnit.MILLISECONDS.toNanos(this.node.clientConfig().getSocketTimeoutMillis());
	}

	public void setListener(@Nullable ShardListener listener) {
		this.listener = listener;
	}

	public void setObservations(ObservationRegistry observations) {
		this.observations = observations;
	}

	/**
	 * Returns a session whose connections all go through the handshake. It connects on
	 * first use.
	 */
	public ShardSession openSession(Handshake handshake) {
		ShardSession session = new ShardSession(this, handshake);
		this.sessions.add(session);
		return session;
	}

	void sessionEnded(ShardSession session) {
		this.sessions.remove(session);
	}

	/** Opens a connection whatever the breaker says. The caller closes it. */
	public Wire connect(Handshake handshake) {
		for (int attempt = 1;; attempt++) {
			try {
				return dial(handshake);
			}
			catch (JedisConnectionException ex) {
				// One connection cut short says little about the server.
				if (attempt > 1 || isTimeout(ex)) {
					throw unreachable(ex);
				}
				if (!this.addresses.isEmpty()) {
					relocate();
				}
			}
			catch (JedisDataException ex) {
				JedisDataException explained = explain(ex);
				if (!isConnected()) {
					faulty(describe(explained));
				}
				throw notSent(explained);
			}
		}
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
		return this.sessions.stream().anyMatch(ShardSession::isConnected);
	}

	/**
	 * Probes keep the addresses fresh, so a caller seldom waits for DNS or a Sentinel.
	 */
	private Wire dial(Handshake handshake) {
		List<InetSocketAddress> located = this.addresses;
		if (located.isEmpty()) {
			located = this.locator.locate();
			this.addresses = located;
		}
		Wire wire = Locator.connect(located, this.node.clientConfig());
		try {
			this.locator.verify(wire);
			handshake.perform(wire);
		}
		catch (RuntimeException ex) {
			wire.close();
			throw ex;
		}
		this.wires.removeIf((other) -> !other.isOpen());
		this.wires.add(wire);
		return wire;
	}

	/**
	 * Looks the address up again, for {@link #isAt}. A failed look-up changes nothing.
	 */
	public void relocate() {
		try {
			this.addresses = this.locator.locate();
		}
		catch (JedisConnectionException ex) {
			LogFactory.getLog(ShardClient.class).debug("Cannot look up shard " + this.node, ex);
		}
	}

	/** Whether a connection still leads to where the shard was last found. */
	public boolean isAt(Wire wire) {
		return this.addresses.contains(wire.remote());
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
		this.breaker.set(ShardState.UP, null);
	}

	public void faulty(String problem) {
		this.breaker.set(ShardState.FAULTY, problem);
	}

	private void down(Throwable cause) {
		if (this.breaker.set(ShardState.DOWN, describe(cause)) && this.breaker.isOpen()) {
			this.wires.forEach(Wire::close);
		}
	}

	/**
	 * Opens the breaker if this was a timeout, and no other connection has heard from the
	 * server meanwhile.
	 */
	void connectionFailed(Throwable cause) {
		long now = System.nanoTime();
		if (isTimeout(cause) && this.wires.stream().allMatch((wire) -> now - wire.lastRead() >= timeoutNanos())) {
			down(cause);
		}
	}

	public ShardUnavailableException notSent(Throwable cause) {
		return new ShardUnavailableException(
				"Shard " + this.node + " did not take the command: " + describe(cause) + ". The command was not sent.",
				name(), false, cause);
	}

	ShardUnavailableException outcomeUnknown(Throwable cause) {
		String what = (state() == ShardState.DOWN) ? this.breaker.reading().summary()
				: "Shard " + this.node + " did not answer: " + describe(cause) + ".";
		return new ShardUnavailableException(
				what + " The outcome is unknown: the command may have run, and is not sent again.", name(), true,
				cause);
	}

	public JedisDataException explain(JedisDataException error) {
		return ErrorHints.explain(error, this.node);
	}

	private static boolean isTimeout(Throwable failure) {
		return NestedExceptionUtils.getMostSpecificCause(failure) instanceof SocketTimeoutException;
	}

	public static String describe(Throwable failure) {
		Throwable cause = NestedExceptionUtils.getMostSpecificCause(failure);
		String message = (cause instanceof ClosedChannelException) ? "connection closed"
				: Objects.requireNonNullElse(cause.getMessage(), cause.toString());
		return StringUtils.trimTrailingCharacter(message, '.');
	}

	@Nullable ShardListener listener() {
		return this.listener;
	}

	ObservationRegistry observations() {
		return this.observations;
	}

	/**
	 * Ends the waits behind other callers that have lasted too long. Call it a few times
	 * a second.
	 */
	public void wakeOverdue() {
		this.sessions.forEach(ShardSession::wakeOverdue);
	}

	void called() {
		this.calls.increment();
	}

	/** Returns how many calls this instance has made on the shard. */
	public long calls() {
		return this.calls.sum();
	}

	void flushed(int commands) {
		ShardListener current = this.listener;
		if (current != null) {
			current.flushed(commands);
		}
	}

	public ShardStatus status() {
		Breaker.Reading reading = this.breaker.reading();
		int blocked = sum((session) -> session.blockingPool().active());
		return new ShardStatus(name(), this.node.location(), reading.state(), reading.since(), reading.problem(),
				Math.max(0, sum(ShardSession::callers) - blocked),
				sum((session) -> session.pools().stream().mapToInt(WirePool::active).sum()),
				sum((session) -> session.pools().stream().mapToInt(WirePool::idle).sum()), blocked);
	}

	private int sum(ToIntFunction<ShardSession> figure) {
		return this.sessions.stream().mapToInt(figure).sum();
	}

	/** Whether every session has been retired and has seen its last caller out. */
	public boolean isDrained() {
		return this.sessions.isEmpty();
	}

	/** Closes every connection. The client can be used again afterwards. */
	@Override
	public void close() {
		this.wires.forEach(Wire::close);
		this.wires.clear();
		this.locator.close();
		this.addresses = List.of();
	}

}
