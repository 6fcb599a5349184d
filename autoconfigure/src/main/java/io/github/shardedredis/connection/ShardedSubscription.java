package io.github.shardedredis.connection;

import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.ObjLongConsumer;

import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.RedisConnectionFailureException;
import org.springframework.data.redis.connection.DefaultMessage;
import org.springframework.data.redis.connection.MessageListener;
import org.springframework.data.redis.connection.SubscriptionListener;
import org.springframework.data.redis.connection.util.AbstractSubscription;
import org.springframework.util.Assert;

import io.github.shardedredis.shard.internal.Replies;
import io.github.shardedredis.topology.internal.Fleet;
import io.github.shardedredis.topology.internal.Topology;

/**
 * Subscribes on every node, since keyspace events and scripts publish on their key's
 * shard. Nodes that hold no keys yet are included, so a reshard finds them attached. The
 * thread that subscribed makes every call to the listener, one at a time.
 */
final class ShardedSubscription extends AbstractSubscription {

	/** Beyond this, messages wait on the servers, within their output buffer limits. */
	private static final int MAX_UNDELIVERED = 1024;

	/** Spring's listener container gives up after two seconds. */
	private static final long MAX_CONFIRMATION_NANOS = TimeUnit.SECONDS.toNanos(1);

	private static final long POLL_MILLIS = 100;

	private final Topology topology;

	private final SubscriptionListener subscriptionListener;

	private final List<SubscriptionLink> links;

	private final BlockingQueue<Runnable> events = new ArrayBlockingQueue<>(MAX_UNDELIVERED);

	private final Queue<Request> unconfirmed = new ConcurrentLinkedQueue<>();

	private final AtomicReference<Wanted> wanted = new AtomicReference<>(new Wanted(0, Set.of()));

	/** What the listener has been told is subscribed. Only the dispatcher uses it. */
	private final Set<Topic> confirmed = new LinkedHashSet<>();

	ShardedSubscription(MessageListener listener, Topology topology, @Nullable String shard) {
		super(listener);
		this.topology = topology;
		this.subscriptionListener = (listener instanceof SubscriptionListener aware) ? aware
				: SubscriptionListener.NO_OP_SUBSCRIPTION_LISTENER;
		Fleet fleet = topology.fleet();
		ConcurrentMap<Object, SubscriptionLink> linksByServer = new ConcurrentHashMap<>();
		this.links = ((shard != null) ? List.of(fleet.client(shard)) : fleet.clients()).stream()
			.map((client) -> new SubscriptionLink(this, fleet, client, linksByServer))
			.toList();
	}

	void dispatchUntilClosed() {
		try {
			requireRunning();
			this.links.forEach(this.topology.fleet().workers()::execute);
			while (isAlive()) {
				Runnable event = this.events.poll(POLL_MILLIS, TimeUnit.MILLISECONDS);
				if (event != null) {
					event.run();
				}
				confirm();
				requireRunning();
			}
			List.copyOf(this.confirmed).forEach((topic) -> tell(topic, false));
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
		finally {
			close();
		}
	}

	private void requireRunning() {
		if (isAlive() && !this.topology.isRunning()) {
			throw new RedisConnectionFailureException("The ShardedRedisConnectionFactory is not running");
		}
	}

	/** Confirms each request once, when every shard that answers has taken it. */
	private void confirm() {
		for (Request request = this.unconfirmed.peek(); request != null; request = this.unconfirmed.peek()) {
			long version = request.version();
			if (System.nanoTime() - request.madeAt() < MAX_CONFIRMATION_NANOS
					&& !this.links.stream().allMatch((link) -> link.hasSettled(version))) {
				return;
			}
			this.unconfirmed.remove();
			for (Topic topic : request.topics()) {
				tell(topic, request.adds());
			}
			if (wanted().topics().isEmpty()) {
				close();
			}
		}
	}

	private void tell(Topic topic, boolean subscribed) {
		if (subscribed) {
			this.confirmed.add(topic);
			ObjLongConsumer<byte[]> callback = topic.pattern() ? this.subscriptionListener::onPatternSubscribed
					: this.subscriptionListener::onChannelSubscribed;
			callback.accept(topic.bytes(), this.confirmed.size());
		}
		else {
			this.confirmed.remove(topic);
			ObjLongConsumer<byte[]> callback = topic.pattern() ? this.subscriptionListener::onPatternUnsubscribed
					: this.subscriptionListener::onChannelUnsubscribed;
			callback.accept(topic.bytes(), this.confirmed.size());
		}
	}

	Wanted wanted() {
		return Objects.requireNonNull(this.wanted.get());
	}

	void deliver(Topic topic, byte[] channel, byte[] body) throws InterruptedException {
		post(() -> getListener().onMessage(new DefaultMessage(channel, body), topic.pattern() ? topic.bytes() : null));
	}

	/** Ends the subscription by throwing from the call that began it. */
	void fail(RuntimeException failure) throws InterruptedException {
		post(() -> Replies.orThrow(failure));
	}

	private void post(Runnable event) throws InterruptedException {
		boolean posted = false;
		while (!posted && isAlive()) {
			posted = this.events.offer(event, POLL_MILLIS, TimeUnit.MILLISECONDS);
		}
	}

	/** A full queue wakes the dispatcher anyway. */
	void wake() {
		this.events.offer(() -> {
		});
	}

	private void request(boolean adds, boolean patterns, byte[]... names) {
		Assert.notEmpty(names, "Name at least one channel or pattern");
		List<Topic> topics = Arrays.stream(names).map((name) -> new Topic(patterns, name.clone())).toList();
		Wanted now = this.wanted.updateAndGet((before) -> {
			Set<Topic> next = new HashSet<>(before.topics());
			topics.forEach(adds ? next::add : next::remove);
			return new Wanted(before.version() + 1, next);
		});
		this.unconfirmed.add(new Request(now.version(), System.nanoTime(), adds, topics));
		this.links.forEach(SubscriptionLink::synchronize);
		wake();
	}

	@Override
	protected void doSubscribe(byte[]... channels) {
		request(true, false, channels);
	}

	@Override
	protected void doPsubscribe(byte[]... patterns) {
		request(true, true, patterns);
	}

	@Override
	protected void doUnsubscribe(boolean all, byte[]... channels) {
		request(false, false, channels);
	}

	@Override
	protected void doPUnsubscribe(boolean all, byte[]... patterns) {
		request(false, true, patterns);
	}

	@Override
	protected void doClose() {
		this.links.forEach(SubscriptionLink::disconnect);
		wake();
	}

	record Wanted(long version, Set<Topic> topics) {
	}

	private record Request(long version, long madeAt, boolean adds, List<Topic> topics) {
	}

}
