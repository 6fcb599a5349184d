package io.github.shardedredis.internal.health;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisAccessControlException;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.discovery.ServerQueries;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * Finds out what a probe does not: whether a shard would take a new login and a write,
 * and how full it is. A finding changes no shard's state, so callers get whatever the
 * shard still serves.
 */
public final class ShardCheckups {

	private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(5);

	/** So that a cure is seen soon. */
	private static final long PROBLEM_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

	/** A login costs a server much, and a fleet has many instances. */
	private static final Duration LOGIN_INTERVAL = Duration.ofMinutes(1);

	/** Each denial is an entry in the server's ACL log. */
	private static final long DENIED_INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(10);

	private static final Pattern KEYS = Pattern.compile("keys=(\\d+)");

	private final NodeList nodes;

	private final ServerQueries queries;

	private final ReservedKeys keys;

	private final Map<ShardClient, History> histories = new ConcurrentHashMap<>();

	private volatile boolean enabled;

	public ShardCheckups(NodeList nodes, ServerQueries queries, ReservedKeys keys) {
		this.nodes = nodes;
		this.queries = queries;
		this.keys = keys;
		nodes.addFollower(() -> this.histories.keySet().removeIf((client) -> !nodes.has(client)));
	}

	/** Checkups are made only once something reports them. */
	public void enable() {
		this.enabled = true;
	}

	/** Returns the last finding on a shard that is up, without any I/O. */
	public Finding of(String shard) {
		ShardClient client = this.nodes.find(shard);
		History history = (client != null && client.state() == ShardState.UP) ? this.histories.get(client) : null;
		return (history != null) ? history.finding : Finding.NONE;
	}

	boolean isDue(ShardClient client) {
		History history = this.histories.get(client);
		return this.enabled && (history == null || System.nanoTime() - history.dueAt >= 0);
	}

	void run(ShardSession session) {
		History history = this.histories.computeIfAbsent(session.client(), (key) -> new History());
		history.finding = examine(session, history);
		history.dueAt = System.nanoTime()
				+ ((history.finding.problem() != null) ? PROBLEM_INTERVAL_NANOS : INTERVAL_NANOS);
	}

	/**
	 * The socket that callers share gets only an {@code INFO} that was answered before,
	 * since a proxy may hang up on it. It gets no write, which could be paused.
	 */
	private Finding examine(ShardSession session, History history) {
		ShardClient client = session.client();
		Finding seen = history.finding.hasFigures() ? read(client, history.info(session::probe)) : Finding.NONE;
		if (seen.hasRoom() && client.hasConnectedWithin(LOGIN_INTERVAL)) {
			return seen;
		}
		try {
			return client.callOnce(this.queries.bystander(client), (connection) -> {
				Finding finding = read(client, history.info(connection::call));
				// Beyond its limit, a server may yet be able to evict.
				return (finding.hasRoom() || finding.problem() != null) ? finding
						: finding.with(memoryProblem(client, connection));
			});
		}
		catch (RuntimeException ex) {
			// A connection that was lost after its login says nothing about either.
			boolean loggedIn = ex instanceof ShardUnavailableException failure && failure.isOutcomeUnknown();
			return (loggedIn || seen.problem() != null) ? seen : seen
				.with("It serves the connections that are open, but takes no new one: " + Failures.describe(ex));
		}
	}

	private Finding read(ShardClient client, Map<String, String> info) {
		boolean readOnly = "slave".equals(info.get("role")) && !"0".equals(info.get("slave_read_only"));
		return new Finding(keys(info, client), Double.parseDouble(info.getOrDefault("used_memory", "NaN")),
				Double.parseDouble(info.getOrDefault("maxmemory", "NaN")),
				readOnly ? "It is a replica, which takes no writes. Point the node at the primary, or use Sentinel"
						: null);
	}

	private double keys(Map<String, String> info, ShardClient client) {
		if (info.isEmpty()) {
			return Double.NaN;
		}
		Matcher keys = KEYS.matcher(info.getOrDefault("db" + client.node().clientConfig().getDatabase(), ""));
		int records = this.nodes.options().recorded() ? 1 : 0;
		return keys.find() ? Double.parseDouble(keys.group(1)) - records : 0;
	}

	/**
	 * A full server refuses this before it finds that the last field has no value. So it
	 * writes nothing, and needs no more than the least ACL.
	 */
	private @Nullable String memoryProblem(ShardClient client, ServerConnection connection) {
		Object reply = connection.ask(Commands.of(Protocol.Command.HSET, this.keys.scratch(0), "a", "b", "c"));
		return (reply instanceof JedisDataException error && Replies.isError(error, "OOM "))
				? Failures.describe(client.explain(error)) : null;
	}

	/**
	 * What a checkup has found. A figure that is not known is NaN.
	 *
	 * @param keys the keys in the shard's database
	 * @param usedMemory the server's bytes in use
	 * @param maxMemory the server's limit, or 0 for none
	 * @param problem what the shard refuses, if anything
	 */
	public record Finding(double keys, double usedMemory, double maxMemory, @Nullable String problem) {

		static final Finding NONE = new Finding(Double.NaN, Double.NaN, Double.NaN, null);

		boolean hasFigures() {
			return !Double.isNaN(this.keys);
		}

		/** False if that is not known. */
		boolean hasRoom() {
			return this.maxMemory == 0 || this.usedMemory < this.maxMemory;
		}

		Finding with(@Nullable String refusal) {
			return new Finding(this.keys, this.usedMemory, this.maxMemory, refusal);
		}

	}

	private static final class History {

		private volatile Finding finding = Finding.NONE;

		private volatile long dueAt = System.nanoTime();

		private volatile long mayAskAt = System.nanoTime();

		Map<String, String> info(Function<CommandArguments, @Nullable Object> server) {
			try {
				return (System.nanoTime() - this.mayAskAt < 0) ? Map.of()
						: Replies.info(server.apply(Commands.of(Protocol.Command.INFO)));
			}
			catch (JedisDataException | DataAccessException ex) {
				if (ex instanceof JedisAccessControlException) {
					this.mayAskAt = System.nanoTime() + DENIED_INTERVAL_NANOS;
				}
				return Map.of();
			}
		}

	}

}
