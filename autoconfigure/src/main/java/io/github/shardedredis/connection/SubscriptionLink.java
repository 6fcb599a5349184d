package io.github.shardedredis.connection;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisAccessControlException;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.internal.Commands;
import io.github.shardedredis.shard.internal.Replies;
import io.github.shardedredis.shard.internal.ShardClient;
import io.github.shardedredis.shard.internal.Wire;
import io.github.shardedredis.topology.internal.Fleet;
import io.github.shardedredis.topology.internal.Workers;

/**
 * Keeps one node subscribed to what a {@link ShardedSubscription} wants, and passes on
 * its messages. It reconnects by itself, so the other nodes' messages keep coming.
 */
final class SubscriptionLink implements Runnable {

	private static final Log logger = LogFactory.getLog(SubscriptionLink.class);

	private static final long TICK_MILLIS = 200;

	/** A socket that has been quiet for so long is asked whether it still works. */
	private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(1);

	private final ShardedSubscription subscription;

	private final Fleet fleet;

	private final ShardClient client;

	private final int database;

	/**
	 * Channels belong to a server and not to a database, so of the nodes on one server
	 * only the one listed here takes those that are not about its own database.
	 */
	private final ConcurrentMap<Object, SubscriptionLink> linksByServer;

	/** Guards writing to the wire, and the two fields below. */
	private final ReentrantLock writing = new ReentrantLock();

	private long sentVersion;

	private Object server = this;

	/** What is subscribed to on the server, and the topics that each stands for. */
	private volatile Map<Topic, List<Topic>> subscribed = Map.of();

	private volatile @Nullable Wire wire;

	private volatile long confirmedVersion;

	private volatile boolean failing;

	SubscriptionLink(ShardedSubscription subscription, Fleet fleet, ShardClient client,
			ConcurrentMap<Object, SubscriptionLink> linksByServer) {
		this.subscription = subscription;
		this.fleet = fleet;
		this.client = client;
		this.database = client.node().clientConfig().getDatabase();
		this.linksByServer = linksByServer;
	}

	boolean hasSettled(long version) {
		return this.confirmedVersion >= version || this.failing || this.client.state() == ShardState.DOWN;
	}

	@Override
	public void run() {
		do {
			try {
				this.client.requireAvailable();
				try (Wire opened = this.client.connect(this.fleet.bystander(this.client))) {
					attach(opened);
					listen(opened);
				}
			}
			catch (InterruptedException ex) {
				Thread.currentThread().interrupt();
			}
			catch (RuntimeException ex) {
				logger.debug("Not subscribed on shard " + this.client.node() + "; trying again", ex);
			}
			this.failing = true;
			this.linksByServer.values().remove(this);
			this.subscription.wake();
		}
		while (this.subscription.isAlive() && Workers.pause(TICK_MILLIS) && this.subscription.isAlive());
	}

	private void attach(Wire opened) {
		Object info = opened.call(List.of(Commands.of(Protocol.Command.INFO, "server")))[0];
		String runId = (info instanceof byte[]) ? Replies.info(info).get("run_id") : null;
		this.writing.lock();
		try {
			this.server = (runId != null) ? runId : opened.remote();
			this.subscribed = Map.of();
			this.sentVersion = 0;
			this.wire = opened;
			this.failing = false;
		}
		finally {
			this.writing.unlock();
		}
	}

	private void listen(Wire opened) throws InterruptedException {
		long heardAt = System.nanoTime();
		boolean asked = false;
		synchronize();
		while (this.subscription.isAlive() && this.client.isAt(opened) && !Thread.currentThread().isInterrupted()) {
			if (opened.awaitReply(TimeUnit.MILLISECONDS.toNanos(TICK_MILLIS))) {
				handle(opened.read());
				heardAt = System.nanoTime();
				asked = false;
			}
			else if (System.nanoTime() - heardAt > (asked ? this.client.timeoutNanos() : QUIET_NANOS)) {
				if (asked) {
					throw new JedisConnectionException("no reply to PING");
				}
				synchronize(true);
				heardAt = System.nanoTime();
				asked = true;
			}
			if (!this.linksByServer.containsKey(this.server)) {
				synchronize(true);
			}
		}
	}

	private void handle(@Nullable Object reply) throws InterruptedException {
		if (reply instanceof JedisAccessControlException denial) {
			this.subscription.fail(JedisFacade.translate(this.client.explain(denial)));
		}
		// With no subscription left, PING is answered as usual.
		List<@Nullable Object> parts = (reply instanceof byte[]) ? List.of(SafeEncoder.encode("pong"), reply)
				: Replies.list(reply);
		switch (Replies.text(parts.get(0))) {
			case "message" -> pass(new Topic(false, Replies.bytes(parts.get(1))), Replies.bytes(parts.get(1)),
					Replies.bytes(parts.get(2)));
			case "pmessage" -> pass(new Topic(true, Replies.bytes(parts.get(1))), Replies.bytes(parts.get(2)),
					Replies.bytes(parts.get(3)));
			case "pong" -> {
				this.confirmedVersion = Replies.number(parts.get(1));
				this.subscription.wake();
			}
			default -> logger.trace("A change of subscription, which the PING after it confirms");
		}
	}

	private void pass(Topic source, byte[] channel, byte[] body) throws InterruptedException {
		if (Topic.isInternal(channel, body, this.fleet.keys())) {
			return;
		}
		for (Topic topic : this.subscribed.getOrDefault(source, List.of())) {
			this.subscription.deliver(topic, topic.equals(source) ? channel : Topic.renumber(channel, this.database, 0),
					body);
		}
	}

	/** Tells the server what has changed, without waiting for its answer. */
	void synchronize() {
		synchronize(false);
	}

	private void synchronize(boolean always) {
		this.writing.lock();
		Wire current = this.wire;
		try {
			ShardedSubscription.Wanted wanted = this.subscription.wanted();
			if (current != null && !this.failing && (always || wanted.version() > this.sentVersion)) {
				current.write(changesFor(wanted));
				current.flush();
				this.sentVersion = wanted.version();
			}
		}
		catch (JedisConnectionException ex) {
			disconnect();
		}
		finally {
			this.writing.unlock();
		}
	}

	private List<CommandArguments> changesFor(ShardedSubscription.Wanted wanted) {
		boolean first = this.linksByServer.computeIfAbsent(this.server, (key) -> this) == this;
		Map<Topic, List<Topic>> before = this.subscribed;
		Map<Topic, List<Topic>> after = wanted.topics()
			.stream()
			.filter((topic) -> first || topic.isAboutOwnDatabase())
			.collect(Collectors.groupingBy((topic) -> topic.in(this.database)));
		this.subscribed = after;
		List<CommandArguments> commands = new ArrayList<>();
		after.keySet()
			.stream()
			.filter((topic) -> !before.containsKey(topic))
			.forEach((topic) -> commands.add(Commands
				.of(topic.pattern() ? Protocol.Command.PSUBSCRIBE : Protocol.Command.SUBSCRIBE, topic.bytes())));
		before.keySet()
			.stream()
			.filter((topic) -> !after.containsKey(topic))
			.forEach((topic) -> commands.add(Commands
				.of(topic.pattern() ? Protocol.Command.PUNSUBSCRIBE : Protocol.Command.UNSUBSCRIBE, topic.bytes())));
		commands.add(Commands.of(Protocol.Command.PING, wanted.version()));
		return commands;
	}

	void disconnect() {
		Wire current = this.wire;
		if (current != null) {
			current.close();
		}
	}

}
