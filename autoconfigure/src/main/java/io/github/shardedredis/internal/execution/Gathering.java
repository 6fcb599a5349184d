package io.github.shardedredis.internal.execution;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

import org.jspecify.annotations.Nullable;

/**
 * Collects replies from any threads, and has them delivered when the last has come.
 */
final class Gathering implements Runnable {

	private final @Nullable Object[] replies;

	private final AtomicInteger unanswered;

	private final Deliveries deliveries;

	private final Consumer<@Nullable Object[]> onAll;

	private long answeredAt;

	Gathering(int parts, Deliveries deliveries, Consumer<@Nullable Object[]> onAll) {
		this.replies = new Object[parts];
		this.unanswered = new AtomicInteger(parts);
		this.deliveries = deliveries;
		this.onAll = onAll;
	}

	/** Returns what takes one part's reply, once. */
	Consumer<@Nullable Object> part(int index) {
		return (reply) -> {
			this.replies[index] = reply;
			if (this.unanswered.decrementAndGet() == 0) {
				this.answeredAt = System.nanoTime();
				this.deliveries.execute(this);
			}
		};
	}

	@Override
	public void run() {
		this.deliveries.pacer().resumed(this.answeredAt);
		this.onAll.accept(this.replies);
	}

}
