package io.github.shardedredis.reactive.internal;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.RedisConnectionFailureException;
import org.springframework.data.redis.connection.Message;
import org.springframework.data.redis.connection.MessageListener;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.Subscription;
import org.springframework.data.redis.connection.SubscriptionListener;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

import io.github.shardedredis.internal.async.Deliveries;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.pubsub.ShardedSubscription;
import io.github.shardedredis.internal.pubsub.Topic;
import io.github.shardedredis.internal.threads.CallerThreads;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Replies;

/**
 * One subscription of the blocking API, which feeds all reactive ones. So a thousand
 * subscribers take no more connections and threads than one.
 */
public final class SharedSubscription {

	private static final int MAX_WAITING_CHANGES = 100_000;

	/** How long one message may wait for subscribers to make room for it. */
	private static final long MAX_HOLD_NANOS = TimeUnit.SECONDS.toNanos(1);

	private final RedisConnectionFactory factory;

	private final LayoutTracker tracker;

	private final Deliveries deliveries;

	private final Map<Topic, Set<Receiver>> receivers = new ConcurrentHashMap<>();

	/** Makes every change, one at a time, and may wait for the shards. */
	private final Executor changes;

	private final Semaphore waitingChanges = new Semaphore(MAX_WAITING_CHANGES);

	/** A feed that has no topics left may still be delivering when the next begins. */
	private final Executor feeds;

	/** Only the thread for changes uses it. */
	private @Nullable Feed feed;

	public SharedSubscription(RedisConnectionFactory factory, LayoutTracker tracker, CallerThreads threads,
			Deliveries deliveries) {
		this.tracker = tracker;
		this.factory = factory;
		this.deliveries = deliveries;
		this.changes = threads.queueing(1, Workers.threads("subscribe-"));
		this.feeds = threads.immediate(Integer.MAX_VALUE, Workers.threads("messages-"));
	}

	/** Returns where a new subscription's subscribers run. */
	Scheduler nextLane() {
		return Schedulers.fromExecutor(this.deliveries.nextLane());
	}

	/** Completes when the shards have confirmed the topics. */
	Mono<Void> add(Receiver receiver, List<Topic> topics) {
		return change(() -> {
			restore();
			topics.forEach((topic) -> register(receiver, topic));
		});
	}

	private void register(Receiver receiver, Topic topic) {
		boolean subscribed = this.receivers.containsKey(topic) && live() != null;
		this.receivers.computeIfAbsent(topic, (same) -> ConcurrentHashMap.newKeySet()).add(receiver);
		try {
			if (!subscribed) {
				subscribe(topic);
			}
		}
		catch (RuntimeException ex) {
			unregister(receiver, List.of(topic));
			throw ex;
		}
	}

	/** Completes when the receiver has had what was published to the topics before. */
	Mono<Void> remove(Receiver receiver, List<Topic> topics) {
		return change(() -> unregister(receiver, topics));
	}

	private void unregister(Receiver receiver, List<Topic> topics) {
		List<Topic> held = topics.stream().distinct().filter((topic) -> receiversOf(topic).contains(receiver)).toList();
		if (!held.isEmpty() && live() instanceof ShardedSubscription subscription) {
			CompletableFuture<?> delivered = subscription.whenDelivered();
			for (Topic topic : held) {
				if (receiversOf(topic).size() == 1) {
					Consumer<byte[]> unsubscribe = topic.pattern() ? subscription::pUnsubscribe
							: subscription::unsubscribe;
					unsubscribe.accept(topic.bytes());
				}
			}
			delivered.join();
		}
		held.forEach((topic) -> this.receivers.computeIfPresent(topic, (same, all) -> {
			all.remove(receiver);
			return all.isEmpty() ? null : all;
		}));
	}

	private Set<Receiver> receiversOf(Topic topic) {
		return this.receivers.getOrDefault(topic, Set.of());
	}

	private void subscribe(Topic topic) {
		Subscription subscription = live();
		if (subscription != null) {
			Consumer<byte[]> subscribe = topic.pattern() ? subscription::pSubscribe : subscription::subscribe;
			subscribe.accept(topic.bytes());
			return;
		}
		Feed next = new Feed();
		this.feed = next;
		this.feeds.execute(() -> next.listen(topic));
		Replies.orThrow(next.opened.join());
	}

	private @Nullable Subscription live() {
		return (this.feed != null && this.feed.connection.isSubscribed()) ? this.feed.connection.getSubscription()
				: null;
	}

	/**
	 * A stop of the factory is no error for subscribers, since every shutdown would log
	 * it. They are subscribed again if it is started again.
	 */
	@SuppressWarnings("FutureReturnValueIgnored")
	private void restoreWhenRunning() {
		ActiveLayout current = this.tracker.current();
		if (this.tracker.isRunning()) {
			this.changes.execute(this::restore);
		}
		else {
			current.replaced().thenRun(this::restoreWhenRunning);
		}
	}

	private void restore() {
		if (live() != null || !this.tracker.isRunning()) {
			return;
		}
		this.receivers.forEach((topic, all) -> {
			try {
				subscribe(topic);
			}
			catch (RuntimeException ex) {
				all.forEach((receiver) -> receiver.onFailure(ex));
			}
		});
	}

	private Mono<Void> change(Runnable change) {
		return Mono.defer(() -> {
			if (!this.waitingChanges.tryAcquire()) {
				return Mono.error(new RedisConnectionFailureException(
						MAX_WAITING_CHANGES + " changes of subscriptions are waiting already"));
			}
			// Even if its caller cancels, a change is made: a later one may count on it.
			return Mono.fromFuture(CompletableFuture.runAsync(change, this.changes)
				.whenComplete((none, failure) -> this.waitingChanges.release()), true);
		});
	}

	/** Is called by the thread that all receivers share, so it must not wait long. */
	interface Receiver {

		/** May wait for room until the deadline. */
		void onMessage(Topic topic, Message message, long deadline);

		void onFailure(RuntimeException failure);

	}

	/** A subscription from its first topic until it has none, or fails. */
	private final class Feed implements MessageListener, SubscriptionListener {

		private final RedisConnection connection = SharedSubscription.this.factory.getConnection();

		private final CompletableFuture<@Nullable RuntimeException> opened = new CompletableFuture<>();

		void listen(Topic first) {
			try {
				if (first.pattern()) {
					this.connection.pSubscribe(this, first.bytes());
				}
				else {
					this.connection.subscribe(this, first.bytes());
				}
			}
			catch (RuntimeException ex) {
				if (!this.opened.complete(ex)) {
					// The factory has stopped, or a topic has been revoked.
					// Only those that are denied again fail.
					restoreWhenRunning();
				}
			}
			finally {
				this.opened.complete(new RedisConnectionFailureException("The subscription ended before it began"));
			}
		}

		@Override
		public void onMessage(Message message, byte @Nullable [] pattern) {
			Topic topic = new Topic(pattern != null, (pattern != null) ? pattern : message.getChannel());
			long deadline = System.nanoTime() + MAX_HOLD_NANOS;
			receiversOf(topic).forEach((receiver) -> receiver.onMessage(topic, message, deadline));
		}

		@Override
		public void onChannelSubscribed(byte[] channel, long count) {
			this.opened.complete(null);
		}

		@Override
		public void onPatternSubscribed(byte[] pattern, long count) {
			this.opened.complete(null);
		}

	}

}
