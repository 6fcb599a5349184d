package io.github.shardedredis.internal.pubsub;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisAccessControlException;
import redis.clients.jedis.exceptions.JedisBusyException;
import redis.clients.jedis.exceptions.JedisConnectionException;

import io.github.shardedredis.internal.layout.FenceMarker;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.shard.ShardState;

/**
 * Keeps one node subscribed to what a subscription wants, and passes on its messages. It
 * reconnects by itself, so the other nodes' messages keep coming.
 */
final class SubscriptionLink {

	private static final Log logger = LogFactory.getLog(SubscriptionLink.class);

	private static final long TICK_MILLIS = 100;

	private static final long NO_REQUEST = -1;

	/** A socket that has been quiet for so long is asked whether it still works. */
	private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(1);

	/**
	 * A ping is an {@code UNSUBSCRIBE} from an unused channel, which the reply names. The
	 * name is this prefix, the settled epoch and a version, so the reply also stands in
	 * for a marker that was missed. A server that cannot save refuses a real
	 * {@code PING}.
	 */
	private static final String PING_PREFIX = "ping:" + UUID.randomUUID() + ":";

	private final Subscriber subscription;

	private final Function<ShardClient, Handshake> handshakes;

	private final ReservedKeys keys;

	private final RingHistory history;

	private final Backlog backlog;

	private volatile ShardClient client;

	private volatile boolean dismissed;

	private final int database;

	/**
	 * Channels belong to a server and not to a database, so of the nodes on one server
	 * only the one listed here takes those that are not about its own database.
	 */
	private final ConcurrentMap<Object, SubscriptionLink> linksByServer;

	private final ServerTopics topics;

	/**
	 * Guards writing to the connection, and changes to the topics and the next two
	 * fields.
	 */
	private final ReentrantLock writing = new ReentrantLock();

	private long sentVersion;

	private long sentEpoch;

	/** This field and the next four belong to the link's own thread. */
	private boolean lacksMarkers;

	private long caughtUpAt = System.nanoTime();

	private boolean established;

	private boolean lossReported;

	/** Whether a busy server has refused a request, which must then be repeated. */
	private boolean refused;

	private volatile @Nullable ServerConnection connection;

	private volatile boolean idle = true;

	private volatile long confirmedVersion;

	private volatile boolean failing;

	/** Whether the server is running a script, and confirms nothing until that ends. */
	private volatile boolean busy;

	SubscriptionLink(Subscriber subscription, ShardClient client, Function<ShardClient, Handshake> handshakes,
			ReservedKeys keys, RingHistory history, ConcurrentMap<Object, SubscriptionLink> linksByServer) {
		this.subscription = subscription;
		this.handshakes = handshakes;
		this.keys = keys;
		this.history = history;
		this.backlog = new Backlog(client.name(), this::disconnectIfDown);
		this.client = client;
		this.database = client.node().clientConfig().getDatabase();
		this.topics = new ServerTopics(this.database);
		this.linksByServer = linksByServer;
	}

	Backlog backlog() {
		return this.backlog;
	}

	/**
	 * Takes the node's settings after an edit. The open connection stays if it still
	 * leads to the shard, so no message is missed.
	 */
	void follow(@Nullable ShardClient edited) {
		if (edited == null || edited.node().clientConfig().getDatabase() != this.database) {
			this.dismissed = true;
		}
		else {
			this.client = edited;
			ServerConnection current = this.connection;
			if (current != null) {
				edited.keepLoggedIn(current);
			}
		}
	}

	/** Whether the link ends once it has passed on what its server has published. */
	boolean isDismissed() {
		return this.dismissed;
	}

	boolean hasSettled(long version) {
		return this.confirmedVersion >= version || this.failing || this.busy || this.client.state() == ShardState.DOWN;
	}

	/** Whether the link is waiting for its server, and not for the listener. */
	boolean isIdle() {
		return this.idle;
	}

	/** Returns when the link is dismissed or no longer wanted. */
	void keepSubscribed() {
		while (isWanted() && !this.dismissed) {
			try {
				connectAndListen(this.client);
			}
			catch (InterruptedException ex) {
				Thread.currentThread().interrupt();
			}
			catch (RuntimeException | OutOfMemoryError ex) {
				reportLoss(ex);
			}
			detach();
		}
		this.backlog.end();
	}

	private void connectAndListen(ShardClient dialer) throws InterruptedException {
		dialer.requireAvailable();
		if (this.failing) {
			this.subscription.catchUp(dialer.name());
		}
		Handshake handshake = this.handshakes.apply(dialer);
		try (ServerConnection opened = dialer.connect(handshake)) {
			// A client that an edit replaces is closed only once it has no session.
			ShardSession claim = new ShardSession(dialer, handshake);
			try {
				attach(opened);
				listen(opened);
			}
			finally {
				claim.retire();
			}
		}
	}

	private boolean isWanted() {
		return this.subscription.isListening() && !Thread.currentThread().isInterrupted();
	}

	private void reportLoss(Throwable cause) {
		if (isWanted() && !this.dismissed && !this.lossReported) {
			this.lossReported = true;
			logger.warn("Not subscribed on shard " + this.client.node() + ": " + Failures.describe(cause)
					+ ". Messages published there are missed until it is subscribed again.");
		}
	}

	private void attach(ServerConnection opened) {
		String runId = opened.runId();
		this.backlog.open((runId != null) ? runId : opened.remote(), this.history.settledEpoch());
		opened.login().prepareToSubscribe(opened);
		this.lacksMarkers = this.subscription.spansReshards() && !FenceMarker.subscribe(opened, this.keys);
		opened.setPatience(this.client.maxStallNanos());
		locked(() -> {
			this.topics.clear();
			this.connection = opened;
			this.client.keepLoggedIn(opened);
			this.failing = false;
			subscribeToAll();
		});
	}

	private void detach() {
		locked(() -> this.connection = null);
		this.backlog.close();
		this.idle = true;
		this.failing = true;
		this.linksByServer.remove(this.backlog.server(), this);
		this.subscription.wake();
		// Messages are being missed, so a connection that had worked is replaced at once.
		if (!this.established && isWanted()) {
			Waits.pause(TICK_MILLIS);
		}
		this.established = false;
	}

	private void listen(ServerConnection opened) throws InterruptedException {
		long heardAt = System.nanoTime();
		boolean asked = false;
		while (isWanted() && this.client.isAt(opened)) {
			// Judged before the wait, in which a server that has just woken can answer.
			boolean broken = asked && (this.client.hasServedSince(heardAt)
					|| System.nanoTime() - heardAt > this.client.maxStallNanos());
			boolean heard = opened.awaitReply(TimeUnit.MILLISECONDS.toNanos(TICK_MILLIS));
			if (this.idle == heard) {
				this.idle = !heard;
			}
			if (heard) {
				Object reply = opened.readOrSkip();
				if (!opened.login().takeReply(reply)) {
					handle(reply, opened.lastRead());
				}
				heardAt = System.nanoTime();
				asked = false;
			}
			else if (this.dismissed) {
				return;
			}
			else if (broken) {
				throw new JedisConnectionException("the connection is silent");
			}
			else if (!asked && System.nanoTime() - heardAt > QUIET_NANOS) {
				ping();
				heardAt = System.nanoTime();
				asked = true;
			}
			if (opened.login().isOld()) {
				opened.login().startRenewal((auth) -> locked(() -> send(auth)));
			}
			if (this.refused && !heard) {
				subscribeAgain();
			}
			if (!this.linksByServer.containsKey(this.backlog.server())) {
				locked(this::subscribeToAll);
			}
		}
	}

	private void handle(@Nullable Object reply, long receivedAt) throws InterruptedException {
		if (reply instanceof JedisAccessControlException denial) {
			// Each request is followed by a ping, so this is about the next one.
			this.subscription.deny(this.established ? this.confirmedVersion + 1 : NO_REQUEST,
					Failures.translate(this.client.explain(denial)));
			return;
		}
		if (reply instanceof JedisBusyException) {
			this.refused = true;
			this.busy = true;
			this.subscription.wake();
			return;
		}
		if (reply instanceof OutOfMemoryError error) {
			logger.error("This application has no memory for a message from shard " + this.client.node()
					+ ", and drops it. Raise the JVM's limit, or publish smaller messages.", error);
			return;
		}
		if (this.refused) {
			subscribeAgain();
		}
		List<@Nullable Object> parts = Replies.list(reply);
		switch (Replies.text(parts.get(0))) {
			case "message", "pmessage" -> pass(parts, receivedAt);
			case "smessage" -> passMarker(FenceMarker.read(Replies.bytes(parts.get(2))));
			case "unsubscribe" -> handlePong(Replies.text(parts.get(1)));
			default -> logger.trace("A change of subscription, which the ping after it confirms");
		}
	}

	private void handlePong(String channel) {
		if (!channel.startsWith(PING_PREFIX)) {
			return;
		}
		int colon = channel.lastIndexOf(':');
		this.established = true;
		this.busy = false;
		this.backlog.reach(Long.parseLong(channel.substring(PING_PREFIX.length(), colon)));
		this.confirmedVersion = Long.parseLong(channel.substring(colon + 1));
		locked(() -> this.topics.confirm(this.confirmedVersion));
		this.subscription.wake();
		if (this.lossReported) {
			this.lossReported = false;
			logger.info("Subscribed on shard " + this.client.node());
		}
	}

	private void pass(List<@Nullable Object> message, long receivedAt) throws InterruptedException {
		Topic source = new Topic(message.size() == 4, Replies.bytes(message.get(1)));
		byte[] channel = Replies.bytes(message.get(message.size() - 2));
		byte[] body = Replies.bytes(message.get(message.size() - 1));
		if (Topic.isEvent(channel) && this.keys.contains(Topic.keyOfEvent(channel, body))) {
			return;
		}
		// Another shard's channel is a script's, or the only sign of a new ring. One
		// question settles that for all messages received so far.
		if (this.lacksMarkers && receivedAt - this.caughtUpAt >= 0 && !Topic.isEvent(channel)
				&& !this.subscription.belongsTo(this.backlog, channel)) {
			this.caughtUpAt = System.nanoTime();
			this.subscription.catchUp(this.client.name());
		}
		while (this.backlog.isFull() && isWanted()) {
			Thread.sleep(1);
		}
		for (Topic topic : this.topics.servedBy(source)) {
			this.subscription.deliver(this.backlog.add(topic,
					topic.equals(source) ? channel : Topic.renumber(channel, this.database, 0), body));
		}
	}

	private void passMarker(@Nullable LayoutRecord fence) {
		if (fence != null) {
			this.backlog.reach(this.history.mark(fence));
			this.subscription.announceEpoch();
		}
	}

	/** Marks the place of the settled epoch among the server's messages, once. */
	void announceEpoch() {
		locked(() -> {
			if (this.sentEpoch < this.history.settledEpoch()) {
				send(List.of());
			}
		});
	}

	private void ping() {
		locked(() -> send(List.of()));
	}

	private void subscribeAgain() {
		this.refused = false;
		locked(() -> send(this.topics.repeat()));
	}

	private void subscribeToAll() {
		this.linksByServer.putIfAbsent(this.backlog.server(), this);
		// While a request is on its way to this link, its own ping is what confirms it.
		update(this.subscription.wanted(), this.established ? this.sentVersion : this.subscription.version());
	}

	/**
	 * Tells the server which of these topics are wanted now, without waiting. It answers
	 * with the version once it has taken them.
	 */
	void update(Collection<Topic> changed, long version) {
		locked(() -> {
			if (this.connection == null) {
				return;
			}
			List<CommandArguments> commands = new ArrayList<>();
			changed.stream()
				.filter((topic) -> this.linksByServer.get(this.backlog.server()) == this || topic.isAboutOwnDatabase())
				.forEach((topic) -> commands.addAll(this.subscription.wanted().contains(topic) ? this.topics.add(topic)
						: this.topics.remove(topic, version)));
			this.sentVersion = version;
			send(commands);
		});
	}

	/** Sends commands and a ping. The caller holds the lock. */
	private void send(List<CommandArguments> commands) {
		ServerConnection current = this.connection;
		if (current == null) {
			return;
		}
		this.sentEpoch = this.history.settledEpoch();
		String channel = PING_PREFIX + this.sentEpoch + ":" + this.sentVersion;
		try {
			current.write(commands);
			current.write(List.of(Commands.of(Protocol.Command.UNSUBSCRIBE, channel)));
			current.flush();
		}
		catch (JedisConnectionException ex) {
			current.close();
		}
	}

	private void locked(Runnable action) {
		this.writing.lock();
		try {
			action.run();
		}
		finally {
			this.writing.unlock();
		}
	}

	private void disconnectIfDown() {
		if (this.client.state() == ShardState.DOWN) {
			disconnect();
		}
	}

	void disconnect() {
		ServerConnection current = this.connection;
		if (current != null) {
			current.close();
		}
	}

	/** The subscription that a link serves. */
	interface Subscriber {

		boolean isListening();

		/** Whether channels can move between its links. */
		boolean spansReshards();

		/** Whether the latest ring that is known gives a channel to a link's server. */
		boolean belongsTo(Backlog link, byte[] channel);

		/** Learns the layout of a shard whose link may have missed a fence. */
		void catchUp(String shard);

		/** Has every link mark the settled epoch, in case it gets no marker. */
		void announceEpoch();

		Set<Topic> wanted();

		long version();

		/** Waits while the listener is too far behind. */
		void deliver(Backlog.Received message) throws InterruptedException;

		/** Fails one request if its caller is waiting, or else the whole subscription. */
		void deny(long asked, RuntimeException denial);

		void wake();

	}

}
