package io.github.shardedredis.reactive.internal;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import java.util.stream.Collectors;

import org.springframework.data.redis.connection.Message;
import org.springframework.data.redis.connection.ReactiveSubscription;
import org.springframework.data.redis.connection.SubscriptionListener;
import org.springframework.data.redis.util.ByteUtils;
import org.springframework.util.Assert;
import reactor.core.Exceptions;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Scheduler;

import io.github.shardedredis.internal.pubsub.Topic;
import io.github.shardedredis.internal.threads.Waits;

/**
 * One reactive subscription. Messages wait in it until there is demand for them. If too
 * many wait it fails, since holding them back for long would hold up all other
 * subscribers.
 */
final class BufferedSubscription implements ReactiveSubscription, SharedSubscription.Receiver {

	/** What Redis allows a subscriber by default. */
	private static final int MAX_UNDELIVERED_MEGABYTES = 32;

	private static final long MAX_UNDELIVERED_BYTES = MAX_UNDELIVERED_MEGABYTES * 1024L * 1024;

	/** About what the objects around a message take. */
	private static final int BYTES_PER_MESSAGE = 128;

	private static final int PREFETCH = 32;

	/** How long a cancel waits for a subscriber that takes no message. */
	private static final long STALL_MILLIS = 1000;

	private final SharedSubscription shared;

	private final Scheduler lane;

	private final SubscriptionListener listener;

	private final Consumer<ReactiveSubscription> onEnd;

	private final Set<Topic> topics = ConcurrentHashMap.newKeySet();

	private final Sinks.Many<Received> buffer = Sinks.many().unicast().onBackpressureBuffer();

	private final AtomicLong undelivered = new AtomicLong();

	private volatile long takenAt = System.nanoTime();

	private final AtomicBoolean ended = new AtomicBoolean();

	private volatile boolean failed;

	/** Apart from the buffer, so that a failure does not wait for demand. */
	private final Sinks.Empty<Void> failure = Sinks.empty();

	private final Flux<Message<ByteBuffer, ByteBuffer>> messages;

	BufferedSubscription(SharedSubscription shared, SubscriptionListener listener,
			Consumer<ReactiveSubscription> onEnd) {
		this.shared = shared;
		this.lane = shared.nextLane();
		this.listener = listener;
		this.onEnd = onEnd;
		// An error empties publish's queue, so a cancel passes it as a completion.
		// A failure comes before it to free the messages, and after it for latecomers.
		this.messages = this.buffer.asFlux()
			.publishOn(this.lane, PREFETCH)
			.takeUntilOther(this.failure.asMono())
			.publish(PREFETCH)
			.autoConnect()
			.map(this::take)
			.concatWith(Mono.error(BufferedSubscription::disconnected))
			.takeUntilOther(this.failure.asMono());
	}

	@Override
	public Flux<Message<ByteBuffer, ByteBuffer>> receive() {
		return this.messages;
	}

	@Override
	public Mono<Void> subscribe(ByteBuffer... channels) {
		return add(named(false, channels), this.listener::onChannelSubscribed);
	}

	@Override
	public Mono<Void> pSubscribe(ByteBuffer... patterns) {
		return add(named(true, patterns), this.listener::onPatternSubscribed);
	}

	private static List<Topic> named(boolean patterns, ByteBuffer... names) {
		Assert.noNullElements(names, "Channels and patterns must not be null");
		return Arrays.stream(names).map((name) -> new Topic(patterns, ByteUtils.getBytes(name))).toList();
	}

	private Mono<Void> add(List<Topic> added, ObjLongConsumer<byte[]> confirmation) {
		return Mono.defer(() -> {
			List<Topic> fresh = added.stream().filter(this.topics::add).toList();
			// Spring's container cancels no subscription that it has not seen confirmed.
			Runnable withdraw = () -> remove(fresh).subscribe();
			AtomicBoolean confirmed = new AtomicBoolean();
			return this.shared.add(this, added).publishOn(this.lane).doOnSuccess((none) -> {
				confirmed.set(true);
				added.forEach((topic) -> confirmation.accept(topic.bytes(), this.topics.size()));
			}).doFinally((signal) -> {
				if (!confirmed.get() || this.ended.get()) {
					withdraw.run();
				}
			});
		});
	}

	@Override
	public Mono<Void> unsubscribe() {
		return Mono.defer(() -> remove(topics(false)));
	}

	@Override
	public Mono<Void> unsubscribe(ByteBuffer... channels) {
		return remove(named(false, channels));
	}

	@Override
	public Mono<Void> pUnsubscribe() {
		return Mono.defer(() -> remove(topics(true)));
	}

	@Override
	public Mono<Void> pUnsubscribe(ByteBuffer... patterns) {
		return remove(named(true, patterns));
	}

	private Mono<Void> remove(List<Topic> removed) {
		return this.shared.remove(this, removed)
			.publishOn(this.lane)
			.doFirst(() -> removed.forEach(this.topics::remove))
			.doOnSuccess((none) -> removed.forEach((topic) -> {
				ObjLongConsumer<byte[]> confirmation = topic.pattern() ? this.listener::onPatternUnsubscribed
						: this.listener::onChannelUnsubscribed;
				confirmation.accept(topic.bytes(), this.topics.size());
			}));
	}

	@Override
	public Set<ByteBuffer> getChannels() {
		return names(false);
	}

	@Override
	public Set<ByteBuffer> getPatterns() {
		return names(true);
	}

	private Set<ByteBuffer> names(boolean patterns) {
		return topics(patterns).stream().map((topic) -> wrap(topic.bytes())).collect(Collectors.toUnmodifiableSet());
	}

	private List<Topic> topics(boolean patterns) {
		return this.topics.stream().filter((topic) -> topic.pattern() == patterns).toList();
	}

	/** Whoever still receives gets the earlier messages, and then Lettuce's exception. */
	@Override
	public Mono<Void> cancel() {
		return Mono.defer(() -> end(this::failAfterMessages));
	}

	private static RuntimeException disconnected() {
		return new CancellationException("Disconnected");
	}

	private Mono<Void> end(Runnable termination) {
		if (!this.ended.compareAndSet(false, true)) {
			return Mono.empty();
		}
		this.onEnd.accept(this);
		return remove(List.copyOf(this.topics)).doFinally((signal) -> termination.run());
	}

	private synchronized void failAfterMessages() {
		this.buffer.tryEmitComplete();
		failOnceStalled();
	}

	private void failOnceStalled() {
		long before = this.undelivered.get();
		CompletableFuture.delayedExecutor(STALL_MILLIS, TimeUnit.MILLISECONDS, this.lane::schedule).execute(() -> {
			if (this.undelivered.get() < before) {
				failOnceStalled();
			}
			else {
				this.failure.tryEmitError(disconnected());
			}
		});
	}

	@Override
	public void onFailure(RuntimeException cause) {
		this.failed = true;
		end(() -> this.failure.tryEmitError(cause)).subscribe();
	}

	@Override
	public void onMessage(Topic topic, org.springframework.data.redis.connection.Message message, long deadline) {
		if (this.failed) {
			return;
		}
		if (this.undelivered.get() >= MAX_UNDELIVERED_BYTES && !awaitRoom(deadline)) {
			onFailure(Exceptions.failWithOverflow("The subscriber is " + MAX_UNDELIVERED_MEGABYTES
					+ " MB of messages behind, and was unsubscribed. Speed it up, or drop messages with onBackpressureDrop."));
			return;
		}
		Received received = new Received(topic, message.getChannel(), message.getBody(), new AtomicBoolean());
		this.undelivered.addAndGet(received.size());
		synchronized (this) {
			this.buffer.tryEmitNext(received);
		}
	}

	/** A subscriber that can work off half its backlog by then has only met a burst. */
	private boolean awaitRoom(long deadline) {
		while (this.undelivered.get() > MAX_UNDELIVERED_BYTES / 2) {
			long now = System.nanoTime();
			if (now - deadline > 0 || now - this.takenAt > TimeUnit.MILLISECONDS.toNanos(STALL_MILLIS)
					|| !Waits.pause(1)) {
				return false;
			}
		}
		return true;
	}

	private Message<ByteBuffer, ByteBuffer> take(Received received) {
		if (received.taken().compareAndSet(false, true)) {
			this.undelivered.addAndGet(-received.size());
		}
		this.takenAt = System.nanoTime();
		ByteBuffer channel = wrap(received.channel());
		ByteBuffer body = wrap(received.body());
		return received.topic().pattern() ? new PatternMessage<>(wrap(received.topic().bytes()), channel, body)
				: new ChannelMessage<>(channel, body);
	}

	/** Other subscribers are given the same bytes. */
	private static ByteBuffer wrap(byte[] bytes) {
		return ByteBuffer.wrap(bytes.clone());
	}

	/** Shares its bytes with the other subscriptions until it is delivered. */
	@SuppressWarnings("ArrayRecordComponent")
	private record Received(Topic topic, byte[] channel, byte[] body, AtomicBoolean taken) {

		long size() {
			return (long) BYTES_PER_MESSAGE + this.channel.length + this.body.length;
		}

	}

}
