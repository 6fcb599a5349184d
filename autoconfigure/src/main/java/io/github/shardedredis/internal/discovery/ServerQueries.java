package io.github.shardedredis.internal.discovery;

import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RecordCopy;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * Asks servers about the ring, on connections that carry no command on a key.
 */
public final class ServerQueries {

	static final Predicate<ShardClient> ALL = (client) -> true;

	private static final Log logger = LogFactory.getLog(ServerQueries.class);

	private final NodeList nodes;

	private final RecordStore store;

	private final Workers workers;

	ServerQueries(NodeList nodes, RecordStore store, Workers workers) {
		this.nodes = nodes;
		this.store = store;
		this.workers = workers;
	}

	/** Returns the handshake of such a connection. */
	public Handshake bystander(ShardClient client) {
		return this.nodes.options().recorded()
				? (connection) -> this.store.name(client, connection, this.nodes.clientName().format(client.node()))
				: Handshake.naming(client.node().clientConfig().getClientName());
	}

	/**
	 * Takes the servers for down that are much slower to answer than the first, without
	 * waiting out their timeouts.
	 */
	public void callRoll(Duration patience) {
		CompletableFuture<Void> first = new CompletableFuture<>();
		Map<ShardClient, CompletableFuture<Void>> calls = new HashMap<>();
		this.nodes.clients().forEach((client) -> calls.put(client, CompletableFuture.runAsync(() -> {
			client.connect(Handshake.naming(this.nodes.clientName().format(client.node()))).close();
			first.complete(null);
		}, this.workers)));
		CompletableFuture<?> all = CompletableFuture.allOf(calls.values().toArray(CompletableFuture[]::new))
			.exceptionally((failure) -> null);
		CompletableFuture.anyOf(first, all).join();
		all.completeOnTimeout(null, patience.toMillis(), TimeUnit.MILLISECONDS).join();
		calls.forEach((client, call) -> {
			if (!call.isDone()) {
				client.down(new SocketTimeoutException("No answer in " + patience.toMillis() + " ms"));
			}
		});
	}

	/** Reads the record from each server that answers. */
	Map<String, Optional<RecordCopy>> survey(Predicate<ShardClient> chosen) {
		return query(chosen, this.store::read);
	}

	public <T> Map<String, T> askAll(Function<Link, T> question) {
		return query((client) -> client.state() != ShardState.DOWN, (client, connection) -> question.apply(connection));
	}

	/**
	 * As {@link #query}, but waits no longer than this, and takes no note of a failure.
	 */
	void queryWithin(long nanos, Predicate<ShardClient> chosen, BiFunction<ShardClient, ServerConnection, ?> task) {
		CompletableFuture.runAsync(() -> query(chosen, task), this.workers)
			.exceptionally((failure) -> null)
			.completeOnTimeout(null, nanos, TimeUnit.NANOSECONDS)
			.join();
	}

	/** Calls on servers at the same time, and leaves out those that do not answer. */
	<T> Map<String, T> query(Predicate<ShardClient> chosen, BiFunction<ShardClient, ServerConnection, T> task) {
		Map<String, T> results = new ConcurrentSkipListMap<>();
		// Somebody is waiting at a shell, and the probes find out when a shard is back.
		Predicate<ShardClient> worthAsking = (client) -> !this.nodes.isOnlooker() || client.state() != ShardState.DOWN;
		this.workers.forEach(this.nodes.clients().stream().filter(chosen.and(worthAsking)).toList(), (client) -> {
			try {
				results.put(client.name(),
						client.callOnce(bystander(client), (connection) -> task.apply(client, connection)));
			}
			catch (JedisDataException ex) {
				client.faulty(Failures.describe(ex));
			}
			catch (ShardUnavailableException ex) {
				logger.debug("Shard " + client.node() + " does not answer", ex);
			}
		});
		return results;
	}

}
